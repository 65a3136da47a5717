"""Contract changes, as changes to Stripe subscriptions."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext_noop

from connectors.base import Call
from connectors.network.address_guard import ANY
from connectors.outcomes import Blocked, Done, Indeterminate, Outcome, Pending, Refused, Stale
from connectors.recipes import Recipe
from connectors.stripe.settings import MARK, StripeSettings
from connectors.stripe.subscription_changes import CANCEL, Changes
from connectors.stripe.subscription_preview import Preview
from connectors.stripe.subscription_summary import summary, worth
from connectors.stripe.units import from_stripe
from formats.messages import Message

if TYPE_CHECKING:
    from stripe import StripeClient

_ARGUMENTS = {
    "id": "payload.contract_id",
    "changes": "payload.changes",
    "day": "payload.effective_date",
    "timezone": "timezone",
    "proposed_at": "string(proposed_at)",
}
_PREVIEW = {"tool": "preview_change", "arguments": _ARGUMENTS}
_OBSTACLES = {
    "status": gettext_noop("The subscription is {status}"),
    "other_change": gettext_noop("The subscription has a schedule or an unpaid change, which this would overwrite"),
    "several_items": gettext_noop("The subscription has several items. Name the one to change by its price"),
    "metered": gettext_noop("The subscription is metered, so the charge cannot be shown beforehand"),
}

RECIPE = Recipe(
    tool="change_subscription",
    route=("POST", f"/v1/subscriptions/{ANY}"),
    arguments=_ARGUMENTS | {"shown": "checks.subscription.charges"},
    editable=["changes", "effective_date"],
    not_before="payload.effective_date",
    summary=summary,
    worth=worth,
    checks=[
        _PREVIEW
        | {
            "name": "subscription",
            "holds": 'facts.differences == ""',
            "ok": gettext_noop("As in Stripe"),
            "message": gettext_noop("Stripe has {differences}"),
            "show": ["subscription", "status", "customer", "price", "quantity", "new_price"],
            "customer_name": "facts.name",
            "customer_id": "facts.customer_ids",
        },
        _PREVIEW
        | {
            "holds": "!facts.is_backdated",
            "message": gettext_noop("Its day has passed, and it counts only from when it was proposed"),
        },
        _PREVIEW
        | {
            "holds": "!facts.has_other_items",
            "message": gettext_noop("The preview includes other unbilled items, so the charge may differ"),
        },
        *(
            _PREVIEW | {"holds": f'facts.obstacle != "{name}"', "message": message, "on_fail": "reject"}
            for name, message in _OBSTACLES.items()
        ),
    ],
)


def validate(call: Call) -> None:
    Changes.of(call.arguments)


async def _subscription(api: "StripeClient", call: Call) -> dict[str, Any]:
    validate(call)
    expand = ["customer", "customer.invoice_settings.default_payment_method", "default_payment_method"]
    return (await api.v1.subscriptions.retrieve_async(call.arguments["id"], {"expand": expand})).to_dict()


async def preview_change(api: "StripeClient", call: Call, settings: StripeSettings) -> Outcome:
    return Done(await Preview(api, call.arguments, await _subscription(api, call)).facts())


def _outcome_under_key(subscription: dict[str, Any], call: Call) -> Outcome | None:
    pending, invoice = subscription.get("pending_update"), subscription.get("latest_invoice")
    marks = [(each.get("metadata") or {}).get(MARK) for each in (subscription, pending or {})]
    if marks[0] == call.key and Changes.of(call.arguments).are_made_in(subscription):
        return Done({"id": subscription["id"], "latest_invoice": invoice})
    if pending and call.key in marks:
        poll = asdict(replace(call, arguments=call.arguments | {"invoice": invoice}))
        return Pending("pending", Message("Stripe makes the change once invoice {id} is paid.", id=invoice), poll=poll)
    return None


async def change_subscription(api: "StripeClient", call: Call, settings: StripeSettings) -> Outcome:
    subscription = await _subscription(api, call)
    if earlier := _outcome_under_key(subscription, call):
        return earlier
    # Checks do not run between attempts, and an update has no version to name. So this is the last look.
    preview = Preview(api, call.arguments, subscription)
    charges = (await preview.facts())["charges"]
    if charges is None or charges != call.arguments.get("shown"):
        return Stale("charge_changed", Message("Stripe would no longer charge what was shown."))
    parameters: Any = {"metadata": {MARK: call.key}}
    if preview.changes.new.get(CANCEL) == "false" and not subscription[CANCEL]:
        parameters["cancel_at"] = ""
    elif CANCEL in preview.changes.new:
        parameters[CANCEL] = preview.changes.new[CANCEL] == "true"
    elif "due" not in charges:
        return Blocked("not_renewed", Message("Stripe has not begun the billing period of that day yet."))
    else:
        parameters |= preview.proration
        if not charges["is_invoiced"]:  # Otherwise the change would stand even if its payment failed.
            parameters["payment_behavior"] = "pending_if_incomplete"
    parameters["expand"] = ["latest_invoice"]
    answer = await api.v1.subscriptions.update_async(subscription["id"], parameters, {"idempotency_key": call.key})
    updated = answer.to_dict()
    invoice = updated.get("latest_invoice") or {}
    outcome = _outcome_under_key(updated | {"latest_invoice": invoice.get("id")}, call)
    if isinstance(outcome, Done) and "due" in charges and invoice.get("id") != subscription.get("latest_invoice"):
        return _compared_with_invoice(outcome, invoice, charges)
    return outcome or Indeterminate(
        "unclear_answer", Message("Stripe answered, but the subscription is not as it should be.")
    )


def _compared_with_invoice(done: Done, invoice: dict[str, Any], shown: dict[str, Any]) -> Done:
    if (due := from_stripe(invoice["amount_due"], shown["currency"])) == shown["due"]:
        return done
    figures = {"id": invoice["id"], "due": due, "shown": shown["due"], "currency": shown["currency"]}
    return replace(
        done, notice=Message("Invoice {id} is for {due} {currency}, and Stripe's preview said {shown}.", **figures)
    )


async def find_change(api: "StripeClient", call: Call, settings: StripeSettings) -> Outcome:
    if found := _outcome_under_key(await _subscription(api, call), call):
        return found
    # A later change may have overwritten the key, but the invoice still tells.
    invoice = call.arguments.get("invoice")
    match invoice and (await api.v1.invoices.retrieve_async(invoice)).status:
        case "paid":
            return Done({"id": call.arguments["id"], "latest_invoice": invoice})
        case "void":
            return Refused("not_paid", Message("Invoice {id} was not paid, so Stripe dropped the change.", id=invoice))
    return Blocked("not_found", "The subscription has no such change.")
