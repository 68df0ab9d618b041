"""Progress, Ctrl-C and the GIL. No test depends on how long anything takes."""

import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import foresched
from foresched import Jobs, Predictor, Progress
from foresched.booster import BoosterRegressor

ROWS = np.random.default_rng(0).random((500, 3))
SERIES = foresched.series.Series({"time": np.arange(500), "value": ROWS[:, 0]})

Call = Callable[[Jobs, Progress], object]
CALLS: dict[str, Call] = {
    "simulate": lambda log, progress: foresched.simulate(log, procs=256, progress=progress),
    "compare": lambda log, it: foresched.compare(log, ["easy", "sjf"], procs=256, progress=it),
    "evaluate": lambda log, progress: foresched.evaluate(log, "last-two", progress=progress),
    "train": lambda log, progress: Predictor.train(log.consecutive(0, 99), progress=progress),
    "forecast_table": lambda log, progress: Predictor().forecast_table(log, progress=progress),
    "fit_site": lambda log, it: foresched.fit_site(log.consecutive(0, 400), progress=it),
    "series": lambda log, progress: SERIES.forecast(progress=progress),
    "booster": lambda log, it: BoosterRegressor(trees=5).fit(ROWS, ROWS[:, 0], progress=it),
}
every_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS.keys())


@every_call
def test_progress_is_reported_on_the_callers_thread(log: Jobs, call: Call) -> None:
    reports: list[tuple[str, int, int, int]] = []
    call(log, lambda task, done, total: reports.append((task, done, total, threading.get_ident())))
    assert reports
    for task, done, total, thread in reports:
        assert task and 0 <= done <= total and thread == threading.get_ident()


@every_call
def test_an_exception_from_progress_is_raised_as_itself(log: Jobs, call: Call) -> None:
    with pytest.raises(ZeroDivisionError):
        call(log, lambda task, done, total: 1 / 0)


def endless_fit() -> None:
    rows = np.random.default_rng(0).random((200_000, 20))
    fit = BoosterRegressor(trees=100_000).fit
    interrupt_soon()
    fit(rows, rows[:, 0])


def endless_comparison() -> None:
    jobs = Jobs.generate(20_000)
    interrupt_soon()
    foresched.compare(jobs, ["predictive", ("easy", "learned")], repeats=1000)


def interrupt_soon() -> None:
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()


@pytest.fixture
def usual_interrupts() -> Any:
    """A shell starts background jobs with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("usual_interrupts")
@pytest.mark.parametrize("work", [endless_fit, endless_comparison])
def test_ctrl_c_stops_hours_of_work(work: Callable[[], None]) -> None:
    # The timer's thread can only send the signal if the work has released the GIL.
    with pytest.raises(KeyboardInterrupt):
        work()


def test_threads_can_share_jobs_and_a_predictor(log: Jobs) -> None:
    predictor, interval = Predictor(), sys.getswitchinterval()

    def work(thread: int) -> None:
        for id in range(50):
            predictor.finish(f"{thread}.{id}", time=100, runtime=60, user="ada")
        predictor.forecast_table(log, progress=lambda *_: predictor.status())

    threads = [threading.Thread(target=work, args=[number]) for number in range(4)]
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert predictor.status()["finished"] == 200
