"""Response times, beside `foresched latency`."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import pytest

from foresched.latency import Distribution, Traces, WorkflowModel
from support import CommandLine

FORMULA = "gateway + max(cache, database)"


def spans(slowdown: int = 1) -> Any:
    """A gateway that calls a cache and a database at once, in microseconds."""
    random, rows = np.random.default_rng(slowdown), []
    for trace in range(1, 201):
        start, database = trace * 10**6, int(random.integers(40_000, 60_000)) * slowdown
        rows += [
            (
                f"{trace:x}",
                "1",
                None,
                "gateway",
                start,
                database + int(random.integers(9_000, 11_000)),
            ),
            (f"{trace:x}", "2", "1", "cache", start + 5000, 30_000),
            (f"{trace:x}", "3", "1", "database", start + 5000, database),
        ]
    names = ["trace", "span", "parent", "service", "start", "duration"]
    return pandas.DataFrame(rows, columns=names).assign(operation="get")


def as_table(frame: Any) -> Any:
    return frame.astype({"start": "datetime64[us]", "duration": "timedelta64[us]"})


def as_zipkin(frame: Any, path: Path) -> Path:
    names = {
        "trace": "traceId",
        "span": "id",
        "parent": "parentId",
        "start": "timestamp",
        "operation": "name",
    }
    frame = frame.assign(localEndpoint=[{"serviceName": name} for name in frame["service"]])
    path.write_text(frame.rename(columns=names).to_json(orient="records"))
    return path


def assert_same(found: Distribution | None, expected: dict[str, float]) -> None:
    assert found is not None
    assert (found.mean, found.quantile(0.95)) == (expected["mean"], expected["p95"])


def test_a_what_if_is_the_command_lines(cli: CommandLine, tmp_path: Path) -> None:
    path = as_zipkin(spans(), tmp_path / "spans.json")
    (expected,) = cli.json("latency", "what-if", path, "--scale", "database=0.1")["endpoints"]
    (ranked,) = cli.json("latency", "what-if", path)["endpoints"]
    for traces in (Traces.read(path), Traces(as_table(spans()))):
        (found,) = traces.what_if(scale={"database": 0.1}).endpoints
        assert_same(found.before, expected["before"])
        assert_same(found.after, expected["after"])
        assert (found.name, found.range) == (expected["name"], expected["range"])
        best = traces.what_if(rank_factor=0.5).endpoints[0].ranking[0]
        assert (best.service, best.gain) == ("database", ranked["ranking"][0]["gain"])
        assert traces.summary()["requests"] == 200


def test_an_overloaded_endpoint_has_no_figure() -> None:
    found = Traces(as_table(spans()), pools={"database": 1}).what_if(load=100)
    assert (found.overloaded, found.endpoints[0].after) == (["database"], None)


def test_a_diagnosis_is_the_command_lines(cli: CommandLine, tmp_path: Path) -> None:
    normal, slow = as_zipkin(spans(), tmp_path / "a.json"), as_zipkin(spans(3), tmp_path / "b.json")
    expected = cli.json("latency", "diagnose", "--normal", normal, "--incident", slow)
    found = Traces.read(normal).diagnose(Traces(as_table(spans(3))))
    assert (found.suspects, found.slowdown) == (expected["suspects"], expected["slowdown"])
    assert found.suspects[0]["service"] == "database"


def test_a_silent_service_is_estimated_as_on_the_command_line(
    cli: CommandLine, tmp_path: Path
) -> None:
    normal = as_zipkin(spans(), tmp_path / "a.json")
    current = as_zipkin(spans(2).query("service != 'database'"), tmp_path / "b.json")
    expected = cli.json("latency", "estimate", "--normal", normal, "--current", current)
    assert Traces.read(normal).estimate(Traces.read(current)) == expected["services"] != []


def test_a_workflow_model_is_the_command_lines(cli: CommandLine, tmp_path: Path) -> None:
    draws = np.random.default_rng(0).integers(1, 9, (90, 3)) + [5, 10, 40]
    times = pandas.DataFrame(draws, columns=["gateway", "cache", "database"])
    times["D"] = times["gateway"] + times["database"]
    times.to_csv(tmp_path / "times.csv", index=False)
    options = ["--workflow", FORMULA, "--scale", "database=0.5", "--samples", 2000]
    expected = cli.json("latency", "query", tmp_path / "times.csv", *options)
    model = pickle.loads(pickle.dumps(WorkflowModel(FORMULA, times)))
    assert_same(model.query(scale={"database": 0.5}, samples=2000)["D"], expected["variables"]["D"])
    seen = model.query(given={"gateway": 8, "cache": 14, "D": 50}, samples=2000)
    assert seen["database"].mean == pytest.approx(42)


def test_bad_input() -> None:
    with pytest.raises(ValueError, match="no column 'cache'"):
        WorkflowModel(FORMULA, {"gateway": [1], "database": [1]})
    with pytest.raises(ValueError, match="column 'service', row 2"):
        Traces(as_table(spans()).replace("database", None))
    with pytest.raises(ValueError, match="databse"):
        Traces(as_table(spans())).what_if(scale={"databse": 0.5})
