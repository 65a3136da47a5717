"""Makes a Shopify refund once, and reads what became of it."""

import re
from dataclasses import asdict
from decimal import Decimal
from typing import Any

from connectors.base import Call
from connectors.outcomes import Ambiguous, Blocked, CallFailed, Done, Indeterminate, Outcome, Pending, Refused
from connectors.shopify import queries
from connectors.shopify.api import UNREADABLE, Api
from connectors.shopify.orders import FAILED, Order, amount_of, order_of, written
from formats.messages import Message

# This mutation's errors have no codes, and these are about the key rather than the refund.
ABOUT_THE_KEY = re.compile(r"idempoten|in progress|concurrent|already being|try again", re.IGNORECASE)
NOTE = "Approved in Mehet ({})"


def _note(call: Call) -> str:
    """A refund has no metadata, so its note carries the key."""
    return NOTE.format(call.key)


def _outcome_of(refund: dict[str, Any], call: Call) -> Outcome:
    """A refund has no status. Only its transactions say whether money moved."""
    transactions, currency = refund["transactions"]["nodes"], call.arguments["currency"]
    number = refund["id"].rpartition("/")[2]
    paid = sum((amount_of(each) for each in transactions if each["status"] == "SUCCESS"), Decimal(0))
    failed = [each for each in transactions if each["status"] in FAILED]
    if any(each["status"] not in ("SUCCESS", *FAILED) for each in transactions):
        return Pending(
            "pending", Message("Refund {id} is waiting for the payment provider.", id=number), poll=asdict(call)
        )
    if any(each["manualPaymentGateway"] and each["status"] == "SUCCESS" for each in transactions):
        by_hand = Message(
            "Shopify has recorded refund {id}, but moves no money for a manual payment. Pay it yourself.", id=number
        )
        return Indeterminate("manual_payment", by_hand)
    if paid == Decimal(call.arguments["amount"]):
        return Done({"id": number, "amount": written(paid, currency), "currency": currency})
    if failed and not paid:
        said = failed[0]["errorCode"] or "no reason given"
        return Refused("refund_failed", Message("Shopify reports refund {id} as failed: {said}.", id=number, said=said))
    amounts = {"paid": written(paid, currency), "amount": call.arguments["amount"], "currency": currency}
    return Indeterminate(
        "partly_paid", Message("Refund {id} paid {paid} of {amount} {currency}.", id=number, **amounts)
    )


async def _outcome_under_key(api: Api, order: Order, call: Call) -> Outcome | None:
    for refund in order.fields["refunds"]:
        if _note(call) in (refund["note"] or ""):
            return _outcome_of((await api.ask(queries.GET_REFUND, id=refund["id"]))["refund"], call)
    return None


async def find_refund(api: Api, call: Call) -> Outcome:
    found = await _outcome_under_key(api, await order_of(api, call.arguments["order"]), call)
    return found or Blocked("not_found", "The order has no such refund.")


async def create_refund(api: Api, call: Call, *, notify: bool) -> Outcome:
    order = await order_of(api, call.arguments["order"])
    if earlier := await _outcome_under_key(api, order, call):  # Shopify forgets a key after a day, but keeps the note.
        return earlier
    amount, only = Decimal(call.arguments["amount"]), call.arguments.get("payment", "")
    if order.currency != call.arguments["currency"]:
        return Blocked("unpayable", Message("The customer paid in {currency}", currency=order.currency))
    if amount > order.refundable(only):
        left = f"{written(order.refundable(only), order.currency)} {order.currency}"
        return Blocked("unpayable", Message("Only {refundable} is refundable", refundable=left))
    shared = {"orderId": order.fields["id"], "kind": "REFUND"}
    transactions = [
        shared | {"parentId": payment.id, "gateway": payment.gateway, "amount": written(share, order.currency)}
        for payment, share in order.split(amount, only)
    ]
    refund = {"orderId": order.fields["id"], "currency": order.currency, "note": _note(call), "notify": notify}
    made = (await api.ask(queries.CREATE_REFUND, input=refund | {"transactions": transactions}, key=call.key))[
        "refundCreate"
    ]
    if made and made["refund"]:
        return _outcome_of(made["refund"], call)
    if not (said := " ".join(error["message"] for error in (made or {}).get("userErrors", []))):
        return Ambiguous("cut_reply", UNREADABLE)
    message = Message("Shopify said: {said}", said=said)
    if ABOUT_THE_KEY.search(said):
        return Ambiguous("unclear_answer", message)
    try:  # Only an order without the refund proves that the error was a refusal.
        found = await _outcome_under_key(api, await order_of(api, order.fields["id"]), call)
    except CallFailed:
        return Ambiguous("unclear_answer", message)
    return found or Refused("refused", message)
