"""What must not get slower beside a busy customer, a busy order or another team's long queue."""

import time
from functools import partial

from benchmarks.table.filling import copy, tidy
from benchmarks.table.load import Receiver, milliseconds
from benchmarks.table.subject import Row, Subject, running

MOST, OF_A_CUSTOMER, OF_AN_ORDER, OF_OTHERS = 1.5, 10_000, 1000, 20_000
EARLIER = "created_at - n * interval '4 min'"


def _row(measure: str, usual: float, crowded: float) -> Row:
    return Row(measure, f"{crowded:.1f} ms; usually {usual:.1f} ms", f"{MOST} × at most", crowded <= MOST * usual)


def _submissions(subject: Subject) -> list[Row]:
    amounts = {"amount_minor": "n", "created_at": EARLIER}
    copy(subject, subject.submit(customer="guest"), OF_A_CUSTOMER, subject_key="'o-' || n", **amounts)
    copy(subject, subject.submit(order="busy"), OF_AN_ORDER, customer_key="'c-' || n", **amounts)
    tidy(subject)
    usual, customer, order = milliseconds(
        subject.submit, partial(subject.submit, customer="guest"), partial(subject.submit, order="busy")
    )
    return [
        _row(f"A submission with {OF_A_CUSTOMER:,} on its customer", usual, customer),
        _row(f"A submission with {OF_AN_ORDER:,} on its order", usual, order),
    ]


def _queues(alone: Subject, behind: Subject) -> Row:
    for _ in range(60):
        alone.submit()
        original = behind.submit()
    others = {"audience": "',1000,'", "audience_key": "1", "subject_key": "'o-' || n", "customer_key": "''"}
    copy(behind, original, OF_OTHERS, due_at="due_at - interval '1 h'", **others)
    tidy(behind)
    times = milliseconds(*(partial(subject.lead, "/t/bench/") for subject in (alone, behind)))
    return _row(f"A queue behind {OF_OTHERS:,} rows of another team", *times)


def _renaming(subject: Subject) -> Row:
    [(before,)] = subject.sql("SELECT MAX(config_version) FROM approvals_proposal")
    subject.live.apply(subject.file | {"tenant": subject.file["tenant"] | {"name": "Renamed"}})
    time.sleep(2)
    [(count,)] = subject.sql(f"SELECT COUNT(*) FROM approvals_proposal WHERE config_version > {before}")
    return Row(f"Renaming the tenant, with {OF_OTHERS:,} waiting", f"{count} reassessed", "None", not count)


def measure(receiver: Receiver) -> list[Row]:
    with running(receiver) as first, running(receiver) as second:
        return [_queues(first, second), _renaming(second), *_submissions(first)]
