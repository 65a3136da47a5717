"""Refunds of Stripe payments."""

import re
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext_noop

from connectors.base import Call
from connectors.outcomes import Blocked, Done, Indeterminate, Outcome, Refused
from connectors.recipes import Recipe
from connectors.stripe.settings import MARK, StripeSettings
from connectors.stripe.units import Unpayable, from_stripe, to_stripe
from formats.messages import Message

if TYPE_CHECKING:
    from stripe import Refund, StripeClient

PAYMENT_ID = re.compile(r"(pi|ch|py)_[A-Za-z0-9_]+")
_ACCOUNT = {"account": "has(payload.stripe_account) ? payload.stripe_account : null"}
_PAYMENT = {"tool": "get_payment", "arguments": {"id": "payload.payment_id"} | _ACCOUNT}

RECIPE = Recipe(
    tool="create_refund",
    route=("POST", "/v1/refunds"),
    arguments={"payment": "payload.payment_id", "amount": "payload.amount", "currency": "currency"} | _ACCOUNT,
    editable=["amount"],
    required=("payment_id",),
    may_fail_late=True,
    checks=[
        _PAYMENT
        | {
            "holds": "amount <= double(facts.refundable)",
            "ok": gettext_noop("{refundable} refundable"),
            "message": gettext_noop("Only {refundable} is refundable"),
            "show": ["payment", "description", "customer", "paid", "refunded", "refundable"],
            "amounts": ["paid", "refunded"],
            "customer_name": "facts.name",
        },
        _PAYMENT
        | {
            "holds": "currency == facts.currency",
            "message": gettext_noop("The payment was in {currency}"),
            "on_fail": "reject",
        },
        _PAYMENT
        | {
            "holds": "!has(payload.customer_id) || payload.customer_id in facts.customer_ids",
            "message": gettext_noop("Stripe does not have this payment as this customer's"),
        },
        _PAYMENT | {"holds": "!facts.disputed", "message": gettext_noop("The customer has disputed this payment")},
        _PAYMENT
        | {
            "holds": "!facts.seller_keeps_money",
            "message": gettext_noop("A seller keeps this money, so the refund is at your own cost"),
        },
    ],
)


def payment_filter(payment_id: str) -> Any:
    if not PAYMENT_ID.fullmatch(payment_id):
        raise Unpayable(
            Message("{id} is not the id of a Stripe payment, which starts with pi_, ch_ or py_.", id=payment_id)
        )
    return {"payment_intent" if payment_id.startswith("pi_") else "charge": payment_id}


def validate(call: Call) -> None:
    payment_filter(call.arguments["payment"])
    to_stripe(call.arguments["amount"], call.arguments["currency"])


async def _payment_and_charge(api: "StripeClient", payment_id: str) -> tuple[dict[str, Any], dict[str, Any]]:
    if "charge" in payment_filter(payment_id):
        charge = (await api.v1.charges.retrieve_async(payment_id)).to_dict()
        return charge, charge
    payment = (await api.v1.payment_intents.retrieve_async(payment_id, {"expand": ["latest_charge"]})).to_dict()
    return payment, payment.get("latest_charge") or {}


async def _really_refunded(api: "StripeClient", charge: dict[str, Any]) -> int:
    """Before API version 2025-03-31, a partial capture booked the whole amount, and "refunded" the rest."""
    from stripe import PermissionError as NotPermitted

    refunded: int = charge.get("amount_refunded", 0)
    captured = charge.get("amount_captured") or 0
    released: int = charge.get("amount", 0) - captured
    if not captured:
        return 0
    if not (0 < released <= refunded and charge.get("balance_transaction")):
        return refunded
    try:
        booking = (await api.v1.balance_transactions.retrieve_async(charge["balance_transaction"])).to_dict()
    except NotPermitted:  # Where the sum cannot tell either, the smaller refundable amount is the safe one.
        return refunded - released if refunded > captured else refunded
    booked = booking["amount"] / (booking.get("exchange_rate") or 1)
    return refunded - released if abs(booked - charge["amount"]) < abs(booked - captured) else refunded


def _seller_keeps_money(charge: dict[str, Any], settings: StripeSettings) -> bool:
    """Whether it does so without an admin having chosen that. A refund cannot reverse a separate transfer."""
    is_chosen = "reverse_transfer" in settings.model_fields_set
    if charge.get("transfer") or charge.get("transfer_data"):
        return not is_chosen
    return bool(charge.get("transfer_group")) and not (is_chosen and not settings.reverse_transfer)


async def get_payment(api: "StripeClient", call: Call, settings: StripeSettings) -> Outcome:
    payment, charge = await _payment_and_charge(api, str(call.arguments.get("id")))
    currency, paid = payment["currency"].upper(), charge.get("amount_captured") or 0
    refunded = await _really_refunded(api, charge)
    facts = {
        "payment": payment["id"],
        "description": payment.get("description"),
        "currency": currency,
        "paid": from_stripe(paid, currency),
        "refunded": from_stripe(refunded, currency),
        "refundable": from_stripe(paid - refunded, currency),
        "customer": payment.get("customer"),
        "customer_ids": [*filter(None, [payment.get("customer"), (payment.get("metadata") or {}).get("customer_id")])],
        "name": (charge.get("billing_details") or {}).get("name"),
        "disputed": bool(charge.get("disputed")),
        "seller": (charge.get("transfer_data") or {}).get("destination"),
        "seller_keeps_money": _seller_keeps_money(charge, settings),
    }
    return Done(facts)


async def _refund_under_key(api: "StripeClient", call: Call) -> "Refund | None":
    """Stripe cannot filter by metadata."""
    refunds = await api.v1.refunds.list_async(payment_filter(call.arguments["payment"]) | {"limit": 100})
    async for refund in refunds.auto_paging_iter():
        if (refund.to_dict().get("metadata") or {}).get(MARK) == call.key:
            return refund
    return None


def _outcome_of(refund: "Refund") -> Outcome:
    if refund.status in ("failed", "canceled"):
        why = refund.to_dict().get("failure_reason") or "no reason given"
        return Refused(
            "refund_failed",
            Message(
                "Stripe reports refund {id} as {status}: {said}.",
                id=refund.id,
                status=refund.status,
                said=why,
            ),
        )
    if refund.status == "requires_action":
        return Indeterminate(
            "requires_action",
            Message(
                "Stripe pays refund {id} only once the customer has given their bank details.",
                id=refund.id,
            ),
        )
    if refund.status not in ("succeeded", "pending"):
        return Indeterminate("unclear_answer", f"Stripe reports refund {refund.id} as {refund.status}: a new status.")
    currency = refund.currency.upper()
    result = {
        "id": refund.id,
        "status": refund.status,
        "amount": from_stripe(refund.amount, currency),
        "currency": currency,
    }
    if refund.status == "pending" and refund.to_dict().get("pending_reason") == "insufficient_funds":
        notice = Message("Stripe pays refund {id} only once your balance covers it.", id=refund.id)
        return Done(result | {"pending_reason": "insufficient_funds"}, is_provisional=True, notice=notice)
    return Done(result, is_provisional=refund.status != "succeeded")


async def create_refund(api: "StripeClient", call: Call, settings: StripeSettings) -> Outcome:
    payment_id, currency = call.arguments["payment"], call.arguments["currency"]
    units = to_stripe(call.arguments["amount"], currency)
    # Stripe forgets a key after a day, but the refund keeps it.
    if earlier := await _refund_under_key(api, call):
        return _outcome_of(earlier)
    payment, charge = await _payment_and_charge(api, payment_id)
    # A refund names no currency, so the same number would be paid in the payment's.
    if (paid_in := payment["currency"].upper()) != currency:
        raise Unpayable(f"The payment was in {paid_in}, not in {currency}.")
    parameters: Any = {**payment_filter(payment_id), "amount": units, "metadata": {MARK: call.key}}
    # Stripe refuses each of these for a charge that has nothing to reverse.
    if settings.reverse_transfer and (charge.get("transfer") or charge.get("transfer_data")):
        parameters["reverse_transfer"] = True
    if settings.refund_application_fee and (charge.get("application_fee") or charge.get("application_fee_amount")):
        parameters["refund_application_fee"] = True
    return _outcome_of(await api.v1.refunds.create_async(parameters, {"idempotency_key": call.key}))


async def find_refund(api: "StripeClient", call: Call, settings: StripeSettings) -> Outcome:
    refund = await _refund_under_key(api, call)
    return _outcome_of(refund) if refund else Blocked("not_found", "Stripe lists no such refund.")
