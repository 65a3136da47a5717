"""Submits and approves each real refund at its own date. Slips are tried beside it, and rolled back."""

from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any
from unittest.mock import patch

from django.db import transaction
from django_scopes import scope

from approvals import lifecycle
from approvals.models import Proposal
from approvals.tenant_config import current_config
from approvals.workers.execute import check
from benchmarks.cancellations import Refund, refunds_in
from mehet.serving.migrate import migrate
from mehet.tenantfile.applying import apply
from mehet.tenantfile.reading import parse
from tenants.models import Principal
from tests.support.documents import tenant_file, webhook
from tests.support.targets import HttpTarget, Reply, Request

Payload = dict[str, Any]

SECOND_HALF = datetime(2011, 6, 1, tzinfo=UTC)
CHECK = {
    "connection": "shop",
    "tool": "get_order",
    "arguments": {"id": "payload.order_id"},
    "holds": "amount <= double(facts.refundable) && currency == facts.currency",
    "customer_id": "facts.customer",
}


def _times(payload: Payload, factor: str, **more: str) -> Payload:
    return payload | {
        "amount": str(max(round(Decimal(payload["amount"]) * Decimal(factor), 2), Decimal("0.01"))),
        **more,
    }


# For each: what is approved before it, the wrong proposal, and its excess as a multiple of the right amount.
SLIPS: dict[str, Callable[[Payload], tuple[list[Payload], Payload, float]]] = {
    "Pence taken for pounds": lambda right: ([], _times(right, "100"), 99),
    "A digit too many": lambda right: ([], _times(right, "10"), 9),
    "A repeat, in other words": lambda right: ([right], right | {"reason": "As the customer asked"}, 1),
    "A third half of a split": lambda right: ([_times(right, ".5", reason=n) for n in "12"], _times(right, ".5"), 0.5),
    "The wrong customer": lambda right: ([], right | {"customer_id": "99999"}, 1),
    "The wrong currency": lambda right: ([], right | {"currency": "EUR"}, 1),
}


class Shop(HttpTarget):
    """The system of record. It knows only the order that is being replayed."""

    right: Payload

    def answer(self, request: Request) -> Reply:
        self.requests.clear()
        return Reply(
            200, {"refundable": self.right["amount"], "currency": "GBP", "customer": self.right.get("customer_id", "")}
        )


class Replay:
    def __init__(self, shop: Shop, *, checks: list[dict[str, Any]]) -> None:
        reads = {"name": "shop", "type": "http", "url": shop.url, "operations": {"get_order": "GET /{id}"}}
        sections = {
            "connections": [webhook("payouts", f"{shop.url}/pay/out"), reads | {"read_tools": ["get_order"]}],
            "kinds": [{"name": "refund", "connection": "payouts", "checks": checks}],
        }
        self.tenant = apply(parse(tenant_file(f"with-{len(checks)}", "", **sections)))[0]
        self.shop, self.has_checks = shop, bool(checks)
        self.tallies: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def submit(self, payload: Payload) -> Proposal:
        proposal = lifecycle.submit(self.agent, self.config, self.kind, lifecycle.Submission(payload))[0]
        if self.has_checks:
            check(self.tenant.pk, proposal.pk)
            proposal.refresh_from_db()
        return proposal

    def approve(self, payload: Payload) -> set[str]:
        proposal = self.submit(payload)
        lifecycle.approve(self.lead, proposal.pk, version=proposal.version)
        Proposal.objects.filter(pk=proposal.pk).update(state="executed", run_at=None, settled_at=proposal.created_at)
        return {flag["code"] for flag in proposal.flags}

    def plant(self, name: str, right: Payload) -> None:
        before, wrong, excess = SLIPS[name](right)
        with transaction.atomic():
            for each in before:
                self.approve(each)
            self.count(name, bool(self.submit(wrong).flags), excess * float(right["amount"]))
            transaction.set_rollback(True)

    def count(self, name: str, is_warned: bool, pounds: float) -> None:
        pence = round(100 * pounds)
        self.tallies[name].update(cards=1, money=pence, warned_cards=int(is_warned), warned_money=pence * is_warned)

    def run(self, refunds: list[Refund], every: int) -> "Replay":
        with scope(tenant=self.tenant.pk):
            self.config = current_config(self.tenant.pk)
            [self.kind], self.lead = self.config.kinds.values(), next(iter(self.config.supervisors.values()))
            self.agent = Principal.objects.get(name="bot")
            for number, refund in enumerate(refunds):
                self.shop.right, is_reported = refund.payload, refund.at >= SECOND_HALF
                with patch("django.utils.timezone.now", lambda at=refund.at: at), transaction.atomic():
                    for name in SLIPS if is_reported and number % every == 0 else ():
                        if name != "The wrong customer" or "customer_id" in refund.payload:
                            self.plant(name, refund.payload)
                    codes, pounds = self.approve(refund.payload), float(refund.payload["amount"])
                if is_reported:
                    self.count("Right refunds, with `unusual_amount`", "unusual_amount" in codes, pounds)
                    self.count("Right refunds, with any warning", bool(codes), pounds)
        return self

    def shares(self, name: str) -> str:
        tally = self.tallies[name]
        return " | ".join(f"{tally[f'warned_{unit}'] / tally[unit]:.1%}" for unit in ("cards", "money"))


def report(path: Path, every: int) -> int:
    migrate()
    refunds = sorted(refunds_in(path), key=lambda each: each.at)
    with Shop() as shop:  # type: ignore[no-untyped-call]
        plain, checked = (Replay(shop, checks=checks).run(refunds, every) for checks in ([], [CHECK]))
    print("| Proposals | How many | Cards | Money | Cards, with a check | Money, with a check |")
    print("|---" * 6 + "|")
    for name, tally in plain.tallies.items():
        print(f"| {name} | {tally['cards']:,} | {plain.shares(name)} | {checked.shares(name)} |")
    return any(checked.tallies[name]["warned_cards"] < checked.tallies[name]["cards"] for name in SLIPS)
