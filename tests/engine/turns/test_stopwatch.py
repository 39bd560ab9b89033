"""Only the time in which a role can work counts against it."""

import pytest

from covey.engine.turns.managed.stopwatch import Stopwatch


class Watched:
    def __init__(self):
        self.now = 0.0
        self.stopwatch = Stopwatch(lambda: self.now)

    def work(self, seconds):
        for _ in range(seconds * 10):
            self.now += 0.1
            self.stopwatch.elapsed()


def test_a_suspension_does_not_count():
    run = Watched()
    run.work(10)
    run.now += 3600
    run.work(10)
    assert run.stopwatch.elapsed() == pytest.approx(20, abs=0.5)


def test_a_wait_does_not_count_while_another_thread_watches_the_role():
    run = Watched()
    with run.stopwatch.waiting():
        run.work(60)
    run.work(10)
    assert run.stopwatch.elapsed() == pytest.approx(10.5)


def test_a_role_that_keeps_covey_waiting_without_end_still_runs_out_of_time():
    run = Watched()
    with run.stopwatch.waiting():
        for _ in range(100):
            with run.stopwatch.waiting():
                run.work(1)
        assert run.stopwatch.elapsed() >= 50
