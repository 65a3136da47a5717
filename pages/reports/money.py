"""A period's money, for each kind and currency. Currencies are never added together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from approvals.models import State
from approvals.tenant_config import TenantConfig
from formats import money
from pages.reports.events import Events

SETTLED = {State.EXECUTED.value: "paid", State.FAILED.value: "failed", State.REJECTED.value: "rejected"}
# Each column's label, and the history's filters that list the proposals behind it.
COLUMNS: dict[str, tuple[StrOrPromise, dict[str, str]]] = {
    "approved": (_("Approved"), {"date": "approved"}),
    "paid": (_("Paid"), {"date": "settled", "state": State.EXECUTED}),
    "failed": (_("Failed"), {"date": "settled", "state": State.FAILED}),
    "open": (_("Still open"), {}),
    "saved": (_("Saved by edits"), {}),
    "rejected": (_("Rejected"), {"date": "settled", "state": State.REJECTED}),
}


@dataclass(frozen=True)
class Cell:
    label: StrOrPromise
    minor: int
    text: str
    history_query: str


@dataclass(frozen=True)
class Row:
    kind: str
    currency: str
    cells: dict[str, Cell]


def money_rows(events: Sequence[Events], config: TenantConfig, period: dict[str, str]) -> list[Row]:
    sums: defaultdict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    for each in events:
        if each.minor and each.name in ("approved", "edited"):
            still_open = 0 if each.is_settled else each.minor
            sums[each.kind_id, each.currency].update(approved=each.minor, saved=each.saved_minor, open=still_open)
        elif each.minor and each.name in SETTLED:
            sums[each.kind_id, each.currency][SETTLED[each.name]] += each.minor
    rows = []
    for (kind_id, currency), minors in sorted(sums.items(), key=lambda item: (config.kinds[item[0][0]].name, item[0])):
        kind, cells = config.kinds[kind_id], {}
        for name, (label, filters) in COLUMNS.items():
            query = urlencode(period | filters | {"kind": kind.name, "currency": currency}) if filters else ""
            cells[name] = Cell(label, minors[name], money.display_minor(minors[name], currency), query)
        rows.append(Row(str(kind.shape.label), currency, cells))
    return rows
