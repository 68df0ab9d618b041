"""The live predictor, beside the C library."""

import json
import os
import subprocess
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pytest

from foresched import Blocked, Forecast, Predictor
from support import PROJECT


@pytest.fixture
def replay(tmp_path: Path) -> Path:
    """A C program that makes up events, and prints the library's replies to them."""
    library = os.environ.get("FORESCHED_C")
    if library is None:
        pytest.fail("set FORESCHED_C to the path of the built libforesched.a")
    source, program = PROJECT / "bindings" / "c", tmp_path / "replay"
    inputs = [f"-I{source / 'include'}", source / "tests" / "replay.c", library]
    subprocess.run(["cc", *map(str, inputs), "-pthread", "-lm", "-ldl", "-o", program], check=True)
    return program


def answer(predictor: Predictor, event: dict[str, Any]) -> dict[str, Any]:
    """Python's answer to an event, in the form in which the C program prints its own."""
    fields = dict(event)
    method = fields.pop("event").replace("revise", "forecast")
    found = getattr(predictor, method)(**fields)
    if not isinstance(found, Forecast):
        return {} if found is None else {"memory": asdict(found)}
    reply = asdict(found) | {"quantiles": list(found.quantiles) or None}
    if isinstance(found.wait, Blocked):
        reply["wait"] = known({"blocked": found.wait.reason, "until": found.wait.until})
    return known(reply)


def known(reply: dict[str, Any]) -> dict[str, Any]:
    return {name: it for name, it in reply.items() if it is not None and name not in ("id", "ok")}


def assert_same_replies(predictor: Predictor, replay: Path, *arguments: object) -> None:
    events = replay.with_name("events.jsonl")
    command = [str(it) for it in (replay, *arguments, events)]
    replies = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    assert len(replies) > 2000
    for event, reply in zip(events.read_bytes().splitlines(), replies, strict=True):
        assert answer(predictor, json.loads(event)) == known(json.loads(reply)), event


def test_both_give_the_same_numbers_and_go_on_from_each_others_models(
    replay: Path, tmp_path: Path
) -> None:
    ours, theirs = tmp_path / "python.model", tmp_path / "c.model"
    # These are the options of replay.c.
    predictor = Predictor(level=0.8, underestimate_cost=1.5, window=600, timezone="Asia/Kolkata")
    assert_same_replies(predictor, replay, 0, 900, "-", theirs)
    predictor.save(ours)
    assert_same_replies(Predictor.load(theirs), replay, 900, 1600, ours, tmp_path / "last.model")
