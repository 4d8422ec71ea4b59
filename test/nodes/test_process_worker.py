import os
import time
from functools import partial

import pytest

from driver_tl_ros.learning.process_worker import ProcessWorker

TIMEOUT = 1e6  # s


@pytest.fixture
def worker():
    worker = ProcessWorker("math", 3, timeout=TIMEOUT, delay=5.0)
    yield worker
    worker.close()


def outcome(worker, job):
    worker.submit(0.0, job)
    while (result := worker.poll(5.0)) is None:
        time.sleep(0.01)
    return result


def test_a_job_runs_at_low_priority_and_is_held_until_its_time(worker):
    assert outcome(worker, partial(os.nice, 0)).value == min(os.nice(0) + 3, 19)
    worker.submit(10.0, os.getpid)
    worker._exchange.join()
    assert worker.poll(14.0) is None and worker.busy
    assert worker.poll(15.0).value


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (partial(int, "x"), "ValueError"),
        (partial(os._exit, 3), "died"),
    ],
)
def test_a_failure_is_reported_and_the_next_job_runs(worker, job, cause):
    assert cause in outcome(worker, job).error
    assert outcome(worker, partial(pow, 2, 5)).value == 32


def test_a_hung_job_is_stopped_and_the_next_runs(worker, monkeypatch):
    worker.submit(0.0, partial(time.sleep, TIMEOUT))
    assert worker.poll(5.0) is None
    later = time.monotonic() + TIMEOUT
    with monkeypatch.context() as patch:
        patch.setattr("time.monotonic", lambda: later)
        assert "hung" in worker.poll(5.0).error
    assert outcome(worker, partial(pow, 2, 5)).value == 32
