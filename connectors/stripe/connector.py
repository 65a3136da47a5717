"""Refunds through Stripe."""

import re
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from connectors.base import Call, Connector
from connectors.network.client import TrackedTransport
from connectors.outcomes import Blocked, Done, Indeterminate, Outcome, Refused, never_sent
from connectors.recipes import Recipe
from connectors.settings import Settings, Token
from connectors.stripe.units import Unpayable, from_stripe, to_stripe
from connectors.tool_results import definition
from formats.messages import Message

if TYPE_CHECKING:
    from stripe import Refund, StripeClient

PAYMENT_ID = re.compile(r"(pi|ch|py)_[A-Za-z0-9_]+")
MARK = "mehet_key"
_PAYMENT = {"tool": "get_payment", "arguments": {"id": "payload.payment_id"}}


def _payment_filter(payment_id: str) -> Any:
    if not PAYMENT_ID.fullmatch(payment_id):
        raise Unpayable(f"{payment_id} is not the id of a Stripe payment, which starts with pi_, ch_ or py_.")
    return {"payment_intent" if payment_id.startswith("pi_") else "charge": payment_id}


async def _payment(api: "StripeClient", payment_id: str) -> dict[str, Any]:
    if "charge" in _payment_filter(payment_id):
        payment = charge = (await api.v1.charges.retrieve_async(payment_id)).to_dict()
    else:
        payment = (await api.v1.payment_intents.retrieve_async(payment_id, {"expand": ["latest_charge"]})).to_dict()
        charge = payment.get("latest_charge") or {}
    currency, paid, refunded = (
        payment["currency"].upper(),
        charge.get("amount_captured", 0),
        charge.get("amount_refunded", 0),
    )
    return {
        "payment": payment["id"],
        "description": payment.get("description"),
        "currency": currency,
        "paid": from_stripe(paid, currency),
        "refunded": from_stripe(refunded, currency),
        "refundable": from_stripe(paid - refunded, currency),
        "customer": payment.get("customer"),
        "customer_ids": [*filter(None, [payment.get("customer"), (payment.get("metadata") or {}).get("customer_id")])],
        "name": (charge.get("billing_details") or {}).get("name"),
    }


async def _refund_under_key(api: "StripeClient", call: Call) -> "Refund | None":
    """Stripe cannot filter by metadata."""
    refunds = await api.v1.refunds.list_async(_payment_filter(call.arguments["payment"]) | {"limit": 100})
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
    return Done(result, is_provisional=refund.status != "succeeded")


class StripeSettings(Settings):
    token: Token = ""


class StripeConnector(Connector):
    label = "Stripe"
    settings = StripeSettings
    default_url = "https://api.stripe.com"
    own_read_tools = {
        "get_payment": definition("A payment, and how much of it is refundable.", {"id": {"type": "string"}}),
    }
    can_look_up = may_fail_late = is_always_idempotent = True
    recipe = Recipe(
        family="refund",
        tool="create_refund",
        route=("POST", "/v1/refunds"),
        arguments={"payment": "payload.payment_id", "amount": "payload.amount", "currency": "currency"},
        editable=["amount"],
        required=("payment_id",),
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
        ],
    )

    def validate_credentials(self, credentials: Mapping[str, str]) -> None:
        super().validate_credentials(credentials)
        if not credentials.get("token", "").startswith(("sk_", "rk_")):
            raise ValidationError({"token": _("Give a secret or a restricted key, which starts with sk_ or rk_.")})

    def carries_key(self, call: Call) -> bool:
        return True

    async def send(self, transport: TrackedTransport, call: Call) -> Outcome:
        async def read(api: "StripeClient") -> Outcome:
            return Done(await _payment(api, str(call.arguments.get("id"))))

        async def refund(api: "StripeClient") -> Outcome:
            payment_id, currency = call.arguments["payment"], call.arguments["currency"]
            units = to_stripe(call.arguments["amount"], currency)
            # Stripe forgets a key after a day, but the refund keeps it.
            if earlier := await _refund_under_key(api, call):
                return _outcome_of(earlier)
            # A refund names no currency, so the same number would be paid in the payment's.
            if (paid_in := (await _payment(api, payment_id))["currency"]) != currency:
                raise Unpayable(f"The payment was in {paid_in}, not in {currency}.")
            parameters: Any = {**_payment_filter(payment_id), "amount": units, "metadata": {MARK: call.key}}
            return _outcome_of(await api.v1.refunds.create_async(parameters, {"idempotency_key": call.key}))

        if call.tool == "get_payment":
            return await self._with_api(transport, read)
        transport.acts = lambda request: request.method == "POST"
        return await self._with_api(transport, refund, refunds=True)

    async def find(self, transport: TrackedTransport, call: Call) -> Outcome:
        async def search(api: "StripeClient") -> Outcome:
            refund = await _refund_under_key(api, call)
            return _outcome_of(refund) if refund else Blocked("not_found", "Stripe lists no such refund.")

        transport.acts = lambda request: False  # A refusal of the question says nothing of the refund.
        return await self._with_api(transport, search)

    async def probe(self, transport: TrackedTransport) -> Outcome:
        async def list_each(api: "StripeClient") -> Outcome:
            # A restricted key is granted each of these separately.
            await api.v1.refunds.list_async({"limit": 1})
            await api.v1.charges.list_async({"limit": 1})
            await api.v1.payment_intents.list_async({"limit": 1})
            return Done(Message("The key can read payments and refunds. Whether it may refund was not tried."))

        return await self._with_api(transport, list_each)

    async def _with_api(
        self, transport: TrackedTransport, use: Callable[["StripeClient"], Awaitable[Outcome]], *, refunds: bool = False
    ) -> Outcome:
        from stripe import StripeError

        from connectors.stripe import sdk

        try:
            return await use(sdk.client(transport, self.connection.url, self.connection.credentials["token"]))
        except Unpayable as error:
            return Blocked("unpayable", str(error))
        except StripeError as error:
            if not transport.sent:
                return never_sent(sdk.trouble_of(error))
            return sdk.trouble_of_refund(error) if refunds else sdk.trouble_of(error)
