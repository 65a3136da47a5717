"""A stand-in for Stripe's list of refunds, with one difference of each sort for the Reconcile page to find."""

from typing import Any

from django_scopes import scope
from starlette.requests import Request
from starlette.responses import JSONResponse

from approvals.models import Proposal, State
from connectors.stripe.settings import MARK
from mehet.demo.records import Office
from tenants.models import Connection, Tenant

REFUNDS = 40


def _refund_of(proposal: Proposal) -> dict[str, Any]:
    return {
        "id": proposal.reference,
        "object": "refund",
        "amount": proposal.amount_minor,
        "currency": proposal.currency.lower(),
        "payment_intent": f"pi_{proposal.subject.replace('-', '')}",
        "status": "succeeded",
        "created": int((proposal.settled_at or proposal.created_at).timestamp()),
        "metadata": {MARK: proposal.key},
    }


def furnish(office: Office, tenant: Tenant) -> None:
    """Lets the newest refunds of the made-up history have gone through the stand-in."""
    with scope(tenant=tenant.pk):
        paid = list(Proposal.objects.filter(state=State.EXECUTED, currency="EUR").order_by("-created_at")[:REFUNDS])
        cards = Connection.objects.get(name="cards")
        Proposal.objects.filter(pk__in=[each.pk for each in paid]).update(connection=cards)
    refunds = [*map(_refund_of, paid)]
    del refunds[4]
    refunds[9]["amount"] += 1000
    refunds[14]["status"] = "failed"
    by_hand = {"id": "SAMPLE-BY-HAND", "amount": 18000, "payment_intent": "pi_counter", "metadata": {}}
    refunds.append(refunds[2] | by_hand | {"created": refunds[2]["created"] - 7200})
    office.card_refunds = refunds


def answer(office: Office, request: Request) -> JSONResponse:
    if refund_id := request.path_params.get("id"):
        found = next((refund for refund in office.card_refunds if refund["id"] == refund_id), None)
        missing = {"error": {"type": "invalid_request_error", "code": "resource_missing", "message": "No such refund."}}
        return JSONResponse(found or missing, 200 if found else 404)
    since, until = (float(request.query_params.get(f"created[{name}]", "0")) for name in ("gte", "lt"))
    listed = [refund for refund in office.card_refunds if since <= refund["created"] < until]
    return JSONResponse({"object": "list", "url": request.url.path, "data": listed, "has_more": False})
