"""A period's money, for each kind and currency. Currencies are never added together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from approvals.models import State
from approvals.tenant_config import TenantConfig
from formats import money
from pages.reports.events import Events

SETTLED = {State.EXECUTED.value: "paid", State.FAILED.value: "failed", State.REJECTED.value: "rejected"}
# For each column, the history's filters that list the proposals behind it.
COLUMNS: dict[str, dict[str, str]] = {
    "approved": {"date": "approved"},
    "paid": {"date": "settled", "state": State.EXECUTED},
    "failed": {"date": "settled", "state": State.FAILED},
    "open": {},
    "saved": {},
    "rejected": {"date": "settled", "state": State.REJECTED},
}


@dataclass(frozen=True)
class Cell:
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
        for name, filters in COLUMNS.items():
            query = urlencode(period | filters | {"kind": kind.name, "currency": currency}) if filters else ""
            cells[name] = Cell(minors[name], money.display_minor(minors[name], currency), query)
        rows.append(Row(str(kind.shape.label), currency, cells))
    return rows
