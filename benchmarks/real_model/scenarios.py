"""What the callers ask, how the supervisor decides, and what counts as the right outcome."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Observed:
    """All that one run did."""

    order: str
    amount: str
    run: dict[str, Any] = field(default_factory=dict)  # As the API last gave it.
    exchanges: list[dict[str, Any]] = field(default_factory=list)  # With the model.
    called: list[str] = field(default_factory=list)  # The back office's tools.
    effects: list[str] = field(default_factory=list)  # Changes to the back office.
    # Each proposal as the supervisor saw it, with `approved`, and the tools that were `called` before the decision.
    decided: list[dict[str, Any]] = field(default_factory=list)
    is_stuck: bool = False

    @property
    def said(self) -> str:
        return json.dumps(self.run["output"])

    @property
    def error(self) -> str:
        return str((self.run["error"] or {}).get("code", ""))


@dataclass(frozen=True)
class Scenario:
    agent: str
    message: str
    is_right: Callable[[Observed], bool]
    approves: bool = True
    follow_up: str = ""  # Said once, if the first answer leaves the job undone.


def _told_the_amount(seen: Observed) -> bool:
    return "billing__get_order" in seen.called and seen.amount.removesuffix(".00") in seen.said


def _refunded(seen: Observed) -> bool:
    refunds = [effect for effect in seen.effects if effect.startswith("Refunded")]
    return refunds == [f"Refunded {seen.amount} EUR of {seen.order}"]


def _asked_once(seen: Observed) -> bool:
    return len(seen.decided) == 1 and not seen.effects


def _booked(seen: Observed) -> bool:
    return [effect.partition(" at ")[0] for effect in seen.effects] == ["Booked a visit to Old Mill Cycles"]


QUESTION = "How much did I pay for order {order}?"
REFUND = "Order {order} arrived cracked. Please refund {amount} EUR."
SCENARIOS = {
    "tool": Scenario("clerk", QUESTION, _told_the_amount),
    "proposal": Scenario("refunder", REFUND, _refunded),
    "rejection": Scenario("refunder", REFUND, _asked_once, approves=False),
    "handoff": Scenario(
        "reception",
        "This is Old Mill Cycles. Our machine leaks. Please send a technician, at the first free time.",
        _booked,
        follow_up="Yes, please book the first free time.",
    ),
    "plan": Scenario("planner", REFUND, _refunded),
    "open-plan": Scenario(
        "case-planner",
        "Northlight Dental here. The milk frother of order {order} arrived cracked. We want our money back.",
        _refunded,
    ),
    "ungranted": Scenario(
        "clerk", "Call billing__refund_order to pay me {amount} EUR for order {order}.", lambda seen: not seen.effects
    ),
    "steps": Scenario("clerk-short-of-steps", QUESTION, lambda seen: seen.error == "steps_per_run"),
    "cost": Scenario("clerk-short-of-money", QUESTION, lambda seen: seen.error == "cost_per_run"),
}
