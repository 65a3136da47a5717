"""A reconciliation's differences as CSV. It is in English, like the history's."""

import csv
import io
from collections.abc import Iterator

from django.utils import timezone

from approvals.reconciliation.report import Report
from pages.exports.files import csv_cell
from pages.exports.rows import Cell

OURS = ("proposal", "subject", "state", "amount", "currency")
THEIRS = ("refund", "payment", "provider_status", "provider_amount", "provider_currency")


def _rows(report: Report) -> Iterator[list[Cell]]:
    yield ["finding", "connection", "at", "cause", *OURS, *THEIRS]
    for gap in report.gaps:  # Without these, a file with no differences would pass for a match.
        yield ["not_read", gap.connection, None, gap.cause, *[None] * len(OURS + THEIRS)]
    for difference in report.differences:
        at, ours = timezone.localtime(difference.at).replace(microsecond=0), difference.proposal
        cells: list[Cell] = [difference.finding.value, difference.connection, at, difference.cause]
        cells += [str(ours.id), ours.subject, ours.state, ours.amount, ours.currency] if ours else [None] * len(OURS)
        for refund in difference.refunds:
            yield [*cells, refund.id, refund.payment, refund.status, refund.amount, refund.currency]
        if not difference.refunds:
            yield [*cells, *[None] * len(THEIRS)]


def as_csv(report: Report) -> Iterator[str]:
    text = io.StringIO()
    csv.writer(text).writerows(map(csv_cell, row) for row in _rows(report))
    yield "\N{BYTE ORDER MARK}" + text.getvalue()
