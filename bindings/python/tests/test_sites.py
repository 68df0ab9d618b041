"""Sites, reports and advice."""

import pickle
from pathlib import Path

import pandas
import pytest

import foresched
from foresched import Jobs, Site
from support import FIXTURES, CommandLine


def test_slurms_configuration_gives_the_command_lines_file(
    cli: CommandLine, tmp_path: Path
) -> None:
    conf, written = tmp_path / "slurm.conf", tmp_path / "site.toml"
    conf.write_text(f"Include {FIXTURES / 'sites' / 'cr-core.conf'}\n")
    log = FIXTURES / "sites" / "cr-core.psv"
    cli.run("site", log, "--slurm-conf", conf, "--out", written)
    configured = Site.from_slurm(conf)
    site = foresched.fit_site(foresched.read_log(log), configuration=configured).site
    assert (configured.procs, site.to_toml()) == (32, written.read_text())
    for again in (Site.load(written), Site(site.description()), pickle.loads(pickle.dumps(site))):
        assert again.to_toml() == site.to_toml()


def test_a_fit_is_the_command_lines(
    cli: CommandLine, log_file: Path, log: Jobs, tmp_path: Path
) -> None:
    expected = cli.json("site", log_file, "--out", tmp_path / "site.toml")
    fitted = foresched.fit_site(log)
    assert fitted.site.to_toml() == (tmp_path / "site.toml").read_text()
    assert (fitted.agreement, fitted.obstacle) == (expected["agreement"], expected["obstacle"])


def test_sites_compare_as_on_the_command_line(
    cli: CommandLine, log_file: Path, log: Jobs, tmp_path: Path
) -> None:
    sites = {}
    for nodes in (16, 20):
        path = str(tmp_path / f"{nodes}.toml")
        sites[path] = Site({"nodes": [{"names": f"n[1-{nodes}]", "cpus": 16}]})
        sites[path].save(path)
    first, second = sites
    expected = cli.json("simulate", log_file, "--site", first, "--site", second, "--repeats", 2)
    assert foresched.compare_sites(log, sites, repeats=2) == expected
    (alone,) = cli.json("simulate", log_file, "--site", first, "--policy", "site")["results"]
    assert foresched.simulate(log, site=sites[first], policy="site").metrics == alone


def test_findings_are_the_command_lines(
    cli: CommandLine, log_file: Path, log: Jobs, tmp_path: Path
) -> None:
    expected = cli.json("report", log_file, "--repeats", 2, "--out", tmp_path / "report.html")
    found = foresched.report(log, repeats=2)
    for name in ("gains", "obstacle", "verdict", "agreement", "held_out", "waste", "misses"):
        assert getattr(found, name) == expected[name], name
    assert found.site.description() == expected["site"]
    waited = sum(row["seconds"] for row in found.why_jobs_waited)
    assert waited == pytest.approx(log.columns()["wait"].sum())


def test_a_long_log_gets_gains_and_a_verdict() -> None:
    jobs, site = foresched.demonstration(3000)
    found = foresched.report(jobs, site=site, repeats=2)
    assert found.obstacle is None and found.gains is not None and found.verdict is not None
    assert found.gains["range"][0] <= found.gains["range"][1]
    assert found.verdict.keys() >= {"trend", "next"}


def test_a_short_log_gets_a_reason_in_place_of_gains() -> None:
    jobs, site = foresched.demonstration(300)
    found = foresched.report(jobs, site=site)
    assert (found.gains, found.verdict) == (None, None)
    assert found.obstacle is not None and found.obstacle["kind"] == "too_few_jobs"
    assert "cut_ends" in [caveat["kind"] for caveat in found.caveats]


def test_advice_is_the_command_lines(cli: CommandLine, tmp_path: Path) -> None:
    runs = pandas.RangeIndex(60).to_series()
    frame = pandas.DataFrame({"submit": 1_700_000_000 + 86_400 * runs, "runtime": 3600})
    frame = frame.assign(procs=1, user="ada", name="fit", requested_time=86_400, status="completed")
    frame = frame.assign(memory=64 << 30, peak_memory=(5000 + runs) * 2**20)
    frame.to_csv(tmp_path / "jobs.csv", index_label="job_id")
    units = ["--column", "memory=memory", "--unit", "memory=bytes", "--unit", "peak_memory=bytes"]
    expected = cli.json("advise", tmp_path / "jobs.csv", *units, "--procs", 4)

    advice = foresched.advise(frame, procs=4)
    assert advice.programs == [expected["programs"][0] | {"lines": expected["lines"][0]}]
    assert advice.site_gain == expected["site_gain"]
    assert "#SBATCH --time=01:30:00" in advice.programs[0]["lines"]
    assert 5 << 30 < advice.columns()["memory_advised"][0] < 8 << 30


def test_bad_sites_are_refused() -> None:
    with pytest.raises(ValueError, match="unknown field `cores`"):
        Site({"nodes": [{"names": "n1", "cores": 4}]})
    with pytest.raises(ValueError, match="node"):
        Site({"nodes": []})
    with pytest.raises(ValueError, match="line 1"):
        Site.from_toml("nodes = 4")
    with pytest.raises(TypeError, match="expected a Site"):
        foresched.simulate(Jobs.generate(10), site="site.toml")  # type: ignore[arg-type]
