import threading
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import pytest

from agents import errands
from tenants.working import release_database
from tests.support.live import until
from tests.support.races import at_once


@pytest.fixture
def releases(monkeypatch):
    """The threads that gave their connection back."""
    threads = []

    def release():
        release_database()
        if not (thread := threading.current_thread()).name.startswith("gateway"):  # It may stay from another test.
            threads.append(thread)

    monkeypatch.setattr(errands, "release_database", release)
    return threads


@pytest.fixture
def runner(releases, monkeypatch):
    monkeypatch.setattr(errands, "STAY_SECONDS", 600)
    with ThreadPoolExecutor(4) as pool:
        yield (runner := errands.Errands(pool))
        monkeypatch.setattr(errands, "STAY_SECONDS", 0)
        runner.start(lambda: None)  # Sends the thread that stays home.


def stays(runner):
    return until(lambda: runner._vacancy._value == 1)


def thread_of_an_errand(runner):
    seen = SimpleQueue()
    runner.start(lambda: seen.put(threading.current_thread()))
    thread = seen.get(timeout=30)
    stays(runner)
    return thread


def test_errands_in_a_row_share_a_thread_which_keeps_its_connection(runner, releases):
    assert (len({thread_of_an_errand(runner) for _ in range(5)}), releases) == (1, [])


def test_an_errand_that_hangs_holds_up_no_other_and_only_one_thread_stays(runner, releases):
    staying, goes_on = thread_of_an_errand(runner), threading.Event()
    runner.start(goes_on.wait)
    try:
        runner.start(lambda: None)
        assert staying not in until(lambda: releases)
    finally:
        goes_on.set()
    stays(runner)
    assert thread_of_an_errand(runner) is staying


def test_a_failure_gives_the_connection_back_and_the_next_errand_runs(runner, releases):
    staying = thread_of_an_errand(runner)
    runner.start(lambda: 1 / 0)
    assert until(lambda: releases) == [staying]
    assert thread_of_an_errand(runner)


def test_errands_that_come_just_as_the_thread_leaves_each_run_once(releases, monkeypatch):
    monkeypatch.setattr(errands, "STAY_SECONDS", 0.00001)
    done = []

    def start_many(first):
        for number in range(first, first + 500):
            ran = threading.Event()
            runner.start(lambda number=number, ran=ran: (done.append(number), ran.set()))
            assert ran.wait(30)

    with ThreadPoolExecutor(4) as pool:
        runner = errands.Errands(pool)
        at_once(lambda: start_many(0), lambda: start_many(500))
    assert sorted(done) == list(range(1000))
    assert not runner._staying.locked()
