"""Today's code beside 0.1.0: drawing pages, idling, and approving while ten queues are open in Chromium."""

import shutil
import time
from functools import partial

from playwright.sync_api import Browser, sync_playwright

from benchmarks.table.load import Receiver, medians, milliseconds
from benchmarks.table.subject import Row, Subject, running

WAITING, PAGES, CYCLES, PAUSE, IDLE_SECONDS = 60, 10, 20, 0.3, 5


def _drawing(subjects: list[Subject]) -> list[Row]:
    cards = [[subject.submit() for _ in range(WAITING)][-1] for subject in subjects]
    paths = {"the queue": ["/t/bench/"] * 2, "a card": [f"/t/bench/proposals/{card}/" for card in cards]}
    rows = []
    for name, own in paths.items():
        now, then = milliseconds(*(partial(each.lead, path) for each, path in zip(subjects, own, strict=True)))
        rows.append(Row(f"Drawing {name}", f"{now:.0f} ms; 0.1.0 {then:.0f} ms", "Half of 0.1.0", now <= then / 2))
    return rows


def _idling(subjects: list[Subject]) -> Row:
    time.sleep(IDLE_SECONDS)
    before = [subject.cpu_seconds() for subject in subjects]
    time.sleep(seconds := 6 * IDLE_SECONDS)  # One long round, since the kernel counts in hundredths of a second.
    now, then = (1000 * (each.cpu_seconds() - used) / seconds for each, used in zip(subjects, before, strict=True))
    return Row("Idle CPU", f"{now:.0f} ms a second; 0.1.0 {then:.0f} ms", "A fifth of 0.1.0", now <= then / 5)


def _cpu_for_cycles(subject: Subject) -> float:
    before = subject.cpu_seconds()
    for _ in range(CYCLES):
        subject.cycle()
        time.sleep(PAUSE)
    return subject.cpu_seconds() - before


def _watched_against_unwatched(subject: Subject, browser: Browser) -> float:
    [unwatched] = medians(partial(_cpu_for_cycles, subject))
    with browser.new_context() as context:
        cookies = (pair.split("=", 1) for pair in subject.cookie.split("; "))
        context.add_cookies([{"name": name, "value": value, "url": subject.live.url} for name, value in cookies])
        for _ in range(PAGES):
            context.new_page().goto(f"{subject.live.url}/t/bench/")
        for page in context.pages:
            page.locator("#link", has_text="Live").wait_for()
        [watched] = medians(partial(_cpu_for_cycles, subject))
    return watched / unwatched


def measure(receiver: Receiver) -> list[Row]:
    with running(receiver) as today, running(receiver, released=True) as released, sync_playwright() as playwright:
        subjects = [today, released]
        rows = [*_drawing(subjects), _idling(subjects)]
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        now, then = (_watched_against_unwatched(subject, browser) for subject in subjects)
    found = f"{now:.1f} × that with none; 0.1.0 {then:.1f} ×"
    return [*rows, Row("CPU for the same cycles, with ten open queues", found, "Under 2 ×", now < 2)]
