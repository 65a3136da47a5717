"""The same requests against ten thousand proposals and against a million, each spread over a year."""

import itertools
from collections.abc import Callable

from benchmarks.table.filling import fill_a_year
from benchmarks.table.load import Receiver, milliseconds
from benchmarks.table.subject import Row, Subject, running

SIZES, INDEXED, SCANNING = (10_000, 1_000_000), 1.5, 3


def _requests(subject: Subject) -> dict[str, tuple[float, Callable[[], object]]]:
    """Each with how many times as long it may take."""
    [(card,)] = subject.sql("SELECT id FROM approvals_proposal WHERE subject_key = 'o-400'")
    numbers = itertools.count(1)
    return {
        "The queue": (INDEXED, lambda: subject.lead("/t/bench/")),
        "A card": (INDEXED, lambda: subject.lead(f"/t/bench/proposals/{card}/")),
        "A submission": (INDEXED, lambda: subject.submit(f"C-{next(numbers) % 200}")),
        "A search by id": (INDEXED, lambda: subject.lead(f"/t/bench/history/?q=O-{next(numbers)}")),
        "A search for common words": (SCANNING, lambda: subject.lead("/t/bench/history/?q=broken+kettle")),
        "A search for a rare word": (SCANNING, lambda: subject.lead("/t/bench/history/?q=mlkja")),
        "Insights for 30 days": (SCANNING, lambda: subject.lead("/t/bench/insights/")),
    }


def measure(receiver: Receiver) -> list[Row]:
    rows = []
    with running(receiver) as few, running(receiver) as many:
        for subject, size in zip((few, many), SIZES, strict=True):
            fill_a_year(subject, size)
        of_many = _requests(many)
        for name, (most, request) in _requests(few).items():
            small, large = milliseconds(request, of_many[name][1], each=15 if most == INDEXED else 1)
            found = f"{large:.0f} ms; at ten thousand {small:.0f} ms"
            rows.append(Row(f"{name}, at a million", found, f"{most} × at most", large <= most * small))
    return rows
