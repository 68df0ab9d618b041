"""The live predictor, beside `foresched predict`."""

import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from foresched import Blocked, Jobs, Predictor
from support import CommandLine, three_jobs

QUESTION: dict[str, Any] = {
    "time": 1_710_000_000,
    "user": "user3",
    "procs": 4,
    "requested_time": 7200,
}


def events(log: Jobs) -> list[dict[str, Any]]:
    """The log as a scheduler's hooks would send it."""
    found = []
    for job in log.columns().to_pandas().to_dict("records"):
        id, start = job["job_id"], job["submit"] + job["wait"]
        request = {name: job[name] for name in ("user", "name", "procs", "requested_time")}
        outcome = {"status": job["status"], "peak_bytes": job["procs"] << 28}
        found += [
            {"event": "submit", "id": id, "time": job["submit"], **request},
            {"event": "start", "id": id, "time": start},
            {"event": "finish", "id": id, "time": start + job["runtime"], **outcome},
        ]
    return sorted(found, key=lambda event: event["time"])


def send(predictor: Predictor, event: dict[str, Any]) -> Any:
    fields = dict(event)
    return getattr(predictor, fields.pop("event"))(**fields)


def ask(cli: CommandLine, model: Path) -> list[float]:
    reply = json.loads(
        cli.run("predict", model, stdin=json.dumps({"event": "forecast", **QUESTION}))
    )
    return [reply["mean"], reply["median"], reply["upper"]]


def figures(predictor: Predictor) -> list[float | None]:
    forecast = predictor.forecast(**QUESTION)
    return [forecast.mean, forecast.median, forecast.upper]


def test_the_same_events_give_the_same_numbers(cli: CommandLine, log: Jobs) -> None:
    sent = events(log)
    lines = cli.run("predict", "--sync", stdin="\n".join(map(json.dumps, sent))).splitlines()
    predictor = Predictor()
    for event, line in zip(sent, lines, strict=True):
        forecast, reply = send(predictor, event), json.loads(line)
        if event["event"] == "submit":
            found = asdict(forecast)
            for name in ("mean", "median", "upper", "wait", "memory"):
                assert found[name] == reply.get(name)
    assert predictor.status()["finished"] == len(log)


def test_each_opens_the_others_models(
    cli: CommandLine, log_file: Path, log: Jobs, tmp_path: Path
) -> None:
    theirs, ours = tmp_path / "theirs.model", tmp_path / "ours.model"
    cli.run("train", log_file, "--out", theirs, "--level", 0.8)
    trained = Predictor.train(log, level=0.8)
    trained.save(ours)
    assert ask(cli, ours) == ask(cli, theirs) == figures(trained) == figures(Predictor.load(theirs))
    assert figures(Predictor.train(log.columns().to_polars(), level=0.8)) == figures(trained)
    assert ours.stat().st_mode & 0o077 == 0


def test_a_pickle_keeps_its_running_jobs_and_options() -> None:
    predictor = Predictor(failure_cost=100, timezone="Asia/Tokyo")
    for id in range(20):
        predictor.finish(id, time=100 * id + 60, runtime=60, user="ada", peak_bytes=(9 + id) << 27)
    predictor.submit("open", time=3000, user="ada")
    predictor.start("open", time=3001)
    for again in (pickle.loads(pickle.dumps(predictor)), copy.deepcopy(predictor)):
        assert again.state("open") == "running"
        assert again.forecast(time=3002, user="ada") == predictor.forecast(time=3002, user="ada")
    plain = Predictor.from_bytes(predictor.to_bytes()).forecast(time=3002, user="ada")
    assert plain.memory != predictor.forecast(time=3002, user="ada").memory


def test_a_table_gets_the_forecasts_of_its_rows(log: Jobs) -> None:
    predictor = Predictor.train(log.columns(), timezone="America/Chicago")
    rows = log.columns().to_pandas().tail(40)[["submit", "user", "name", "procs", "requested_time"]]
    rows = rows.iloc[::-1].assign(memory=8 << 30)
    found = predictor.forecast_table(rows, waits=True, memory=True)
    for place, row in enumerate(rows.to_dict("records")):
        one = asdict(predictor.forecast(time=row.pop("submit"), **row))
        assert (found["median"][place], found["upper"][place]) == (one["median"], one["upper"])
        assert found["wait_median"][place] == one["wait"]["median"]
        assert found["memory_ask"][place] == one["memory"]["ask"]


def test_dates_and_numpy_values_are_taken() -> None:
    predictor, start = Predictor(), datetime(2024, 1, 1, tzinfo=UTC)
    job: dict[str, Any] = {"user": np.str_("ada"), "procs": np.int32(4), "qos": np.nan}
    predictor.submit(1, time=start, requested_time=timedelta(hours=1), **job)
    predictor.start(1, time=np.datetime64("2024-01-01T00:01"))
    predictor.finish(1, time=start.timestamp() + 360)
    forecast = predictor.forecast(
        time=start + timedelta(hours=1), quantiles=np.array([0.5]), within=timedelta(days=9), **job
    )
    assert (forecast.median, forecast.quantiles) == (300, (300,))
    assert forecast.chance == pytest.approx(1, abs=0.01)


def test_holds_dependencies_and_requeues() -> None:
    predictor = Predictor()
    assert predictor.submit("a", time=0, held=True).wait == Blocked("held")
    assert predictor.submit("b", time=0, dependencies=["a"]).wait == Blocked("dependency")
    assert predictor.submit("c", time=0, eligible=50).wait == Blocked("eligible", 50)
    predictor.update("a", time=1, held=False)
    predictor.start("a", time=2)
    predictor.requeue("a", time=3)
    predictor.cancel("b", time=4)
    assert (predictor.state("a"), predictor.status()["waiting"]) == ("waiting", 2)


def test_a_job_that_ran_out_is_told_to_ask_for_more() -> None:
    predictor = Predictor()
    predictor.submit("a", time=0, user="ada", memory=1 << 30)
    predictor.start("a", time=0)
    memory = predictor.finish("a", time=60, status="OUT_OF_MEMORY")
    assert memory is not None and memory.ask > 1 << 30


def test_refits_by_the_caller_give_the_same_model(log: Jobs) -> None:
    automatic, manual, refits = Predictor(), Predictor(auto_refit=False), 0
    with ThreadPoolExecutor(1) as worker:
        for event in events(log)[:1800]:
            send(automatic, event)
            send(manual, event)
            while worker.submit(manual.refit).result():
                refits += 1
    assert refits > 0
    assert figures(manual) == figures(automatic)


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"id": "a"}, ValueError, '"a"'),
        ({"procs": 0}, ValueError, "procs"),
        ({"procs": "four"}, ValueError, "procs"),
        ({"procs": np.inf}, ValueError, "procs"),
        ({"user": object()}, TypeError, "user"),
        ({"time": np.nan}, ValueError, "time"),
        ({"time": "noon"}, TypeError, "time"),
        ({"time": 1.7e12}, ValueError, "time"),
        ({"quantiles": [2]}, ValueError, "quantiles"),
        ({"procs": np.timedelta64(4, "ns")}, TypeError, "procs"),
        ({"resources": ["gpu"], "memory": 1}, TypeError, "resources"),
        ({"cpus": 4}, TypeError, "unexpected argument 'cpus'"),
    ],
)
def test_a_refused_event_changes_nothing(
    fields: dict[str, Any], error: type[Exception], message: str
) -> None:
    predictor = Predictor()
    predictor.submit("a", time=0)
    before, event = predictor.to_bytes(), {"id": "b", "time": 1, **fields}
    with pytest.raises(error, match=message):
        predictor.submit(**event)
    assert predictor.to_bytes() == before


def test_jobs_cannot_be_trained_on_in_another_zone(log: Jobs) -> None:
    with pytest.raises(ValueError, match="timezone: give it to read_log"):
        Predictor.train(log, timezone="Asia/Tokyo")


def test_jobs_are_not_forecast_in_another_zone_or_without_their_attributes() -> None:
    predictor, table = Predictor(timezone="Asia/Tokyo"), three_jobs(size=[1, 2, 3])
    with pytest.raises(ValueError, match="counts hours in Asia/Tokyo"):
        predictor.forecast_table(Jobs(table))
    jobs = Jobs(table, timezone="Asia/Tokyo")
    with pytest.raises(ValueError, match="attributes: give them to read_log"):
        predictor.forecast_table(jobs, attributes=["size"])
    assert predictor.forecast_table(jobs)["median"].tolist() == [100, 60, 40]


def test_an_attribute_that_is_a_time_counts_as_seconds() -> None:
    def saved(value: Any) -> bytes:
        predictor = Predictor()
        predictor.submit("a", time=0, attributes={"input": value})
        return predictor.to_bytes()

    length = np.timedelta64(60 * 10**9, "ns")
    for value in (length, np.datetime64(0, "s") + length, timedelta(minutes=1)):
        assert saved(value) == saved(60) != saved(61)


def test_a_damaged_model_is_refused() -> None:
    saved = Predictor().to_bytes()
    for damaged in (b"", saved[:-1], saved[:-1] + bytes([saved[-1] ^ 1])):
        with pytest.raises(ValueError):
            Predictor.from_bytes(damaged)
