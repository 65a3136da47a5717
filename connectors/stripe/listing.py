"""Lists Stripe's refunds, for a reconciliation."""

from datetime import UTC, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from connectors.base import Call
from connectors.outcomes import Outcome
from connectors.refund_listing import ListedRefund, Query, Status, page
from connectors.stripe.refunds import payment_filter
from connectors.stripe.settings import MARK, StripeSettings
from connectors.stripe.units import Unpayable, from_stripe

if TYPE_CHECKING:
    from stripe import StripeClient

STATUSES: dict[str, Status] = {"succeeded": "paid", "pending": "pending", "failed": "failed", "canceled": "failed"}


def _listed(refund: dict[str, Any]) -> ListedRefund:
    currency = refund["currency"].upper()
    try:
        amount = Decimal(from_stripe(refund["amount"], currency))
    except Unpayable:
        amount = None
    return ListedRefund(
        id=refund["id"],
        key=(refund.get("metadata") or {}).get(MARK, ""),
        payment=refund.get("payment_intent") or refund.get("charge") or "",
        amount=amount,
        currency=currency,
        status=STATUSES.get(refund["status"], "stuck"),
        created_at=datetime.fromtimestamp(refund["created"], UTC),
    )


def _filters(query: Query) -> Any:
    after = {"starting_after": query["after"]} if "after" in query else {}
    if "action" in query:
        return payment_filter(query["action"]["payment"]) | after
    since, until = (int(datetime.fromisoformat(query[name]).timestamp()) for name in ("since", "until"))
    return {"created": {"gte": since, "lt": until}} | after


async def list_refunds(api: "StripeClient", call: Call, settings: StripeSettings) -> Outcome:
    from stripe import InvalidRequestError

    query = call.arguments
    try:
        if "id" in query:
            return page([_listed((await api.v1.refunds.retrieve_async(query["id"])).to_dict())])
        found = await api.v1.refunds.list_async(_filters(query) | {"limit": 100})
    except InvalidRequestError as error:
        if error.code == "resource_missing" and not query.keys() & {"since", "after"}:
            return page()
        raise
    refunds = [_listed(refund.to_dict()) for refund in found.data]
    return page(refunds, more=[query | {"after": refunds[-1].id}] if found.has_more else [])
