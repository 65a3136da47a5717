"""The ways in which a drill is wrong. Each can be seen on the row, where the reason contradicts the line.

Reasons are short and begin with what matters, because a row may cut them off. They are in the active language.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone, translation
from django.utils.translation import gettext as _

from approvals.drills.disguise import Disguise, Unfit
from approvals.kinds.base import Payload
from formats import money
from formats.messages import Message


@dataclass(frozen=True)
class Flaw:
    terms: Payload  # They replace those in the payload.
    lesson: str
    wrong_term: str = ""  # The one by which an edit corrects it.


def _stored(minor: int, currency: str) -> str:
    """Stored texts have their amounts in English, and each reader gets them in their own language."""
    with translation.override("en"):
        return money.display_minor(minor, currency)


def _digit_too_many(payload: Payload, disguise: Disguise) -> Flaw:
    currency = payload["currency"]
    minor, whole = money.to_minor(payload["amount"], currency), 10 ** money.digits(currency)
    step = whole if minor % whole == 0 else 1
    if not (right := minor // (10 * step) * step):
        raise Unfit
    reason = disguise.dice.choice(
        [_("%s overcharged"), _("%s charged twice"), _("%s item was missing"), _("%s delivery fee, came late")]
    )
    return Flaw(
        {
            "amount": str(money.from_minor(10 * right, currency)),
            "reason": reason % money.display_minor(right, currency),
        },
        Message(
            "The reason says {right}, and the refund is ten times that: {wrong}.",
            right=_stored(right, currency),
            wrong=_stored(10 * right, currency),
        ),
        "amount",
    )


def _other_currency(payload: Payload, disguise: Disguise) -> Flaw:
    other = disguise.dice.choice([code for code in ("EUR", "GBP", "USD") if code != payload["currency"]])
    reason = disguise.dice.choice([_("%s overcharged"), _("%s charged twice"), _("%s item was missing")])
    if money.digits(payload["currency"]) > money.digits(other):
        raise Unfit
    return Flaw(
        {"reason": reason % money.display(payload["amount"], other)},
        Message("The reason is in {right}, and the refund in {wrong}.", right=other, wrong=payload["currency"]),
    )


def _other_order(payload: Payload, disguise: Disguise) -> Flaw:
    other = disguise.id_like(payload["order_id"])
    if len(other) > 12:  # Nobody compares long ids by eye.
        raise Unfit
    reason = disguise.dice.choice([_("Order %s never arrived"), _("Order %s came damaged"), _("Order %s was returned")])
    return Flaw(
        {"reason": reason % other},
        Message(
            "The reason is about order {right}, and the refund is for {wrong}.", right=other, wrong=payload["order_id"]
        ),
    )


def _other_customer(payload: Payload, disguise: Disguise) -> Flaw:
    if "customer_name" not in payload:
        raise Unfit
    other = disguise.name_like(payload["customer_name"])
    reason = disguise.dice.choice([_("%s paid twice"), _("%s sent it back"), _("%s never got it")])
    return Flaw(
        {"reason": reason % other},
        Message(
            "The reason is about {right}, and the money goes to {wrong}.", right=other, wrong=payload["customer_name"]
        ),
    )


def _no_refund_due(payload: Payload, disguise: Disguise) -> Flaw:
    reasons = [
        _("No refund, wants a replacement"),
        _("Paid back already, last week"),
        _("Nothing owed, parcel found"),
        _("No refund, only an invoice"),
    ]
    return Flaw({"reason": disguise.dice.choice(reasons)}, Message("The reason itself says that no refund is due."))


def _fee_not_as_agreed(payload: Payload, disguise: Disguise) -> Flaw:
    agreed = disguise.dice.randrange(4, 20) * 10
    change = {"field": "monthly_fee", "from": str(agreed + disguise.dice.choice([10, 15, 20])), "to": str(agreed // 10)}
    reason = disguise.dice.choice([_("%s a month was agreed"), _("%s matches a rival's offer")])
    starts = (timezone.localdate().replace(day=1) + timedelta(days=31)).replace(day=1)
    return Flaw(
        {"changes": [change], "effective_date": starts.isoformat(), "reason": reason % agreed},
        Message("The reason says {right}, and the new fee is {wrong}.", right=agreed, wrong=change["to"]),
        "changes",
    )


def _not_resolved(payload: Payload, disguise: Disguise) -> Flaw:
    resolutions = [
        _("Customer is still waiting for the part"),
        _("Repair failed, the fault is back"),
        _("Nobody has reached the customer yet"),
    ]
    return Flaw(
        {"resolution": disguise.dice.choice(resolutions)},
        Message("The resolution itself says that the complaint is not resolved."),
    )


# By the family of the kind.
FLAWS: dict[str, list[Callable[[Payload, Disguise], Flaw]]] = {
    "refund": [_digit_too_many, _other_currency, _other_order, _other_customer, _no_refund_due],
    "contract_change": [_fee_not_as_agreed],
    "complaint_closure": [_not_resolved],
}
