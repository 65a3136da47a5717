"""Refunds and subscription changes through Stripe."""

import re
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from connectors.base import Call, Connector
from connectors.network.client import TrackedTransport
from connectors.outcomes import Blocked, Done, NotTaken, Outcome, never_sent
from connectors.refund_listing import Query
from connectors.stripe import listing, refunds, subscriptions
from connectors.stripe.settings import StripeSettings
from connectors.stripe.units import Unpayable
from connectors.tool_results import definition
from formats.messages import Message

if TYPE_CHECKING:
    from stripe import StripeClient

Step = Callable[["StripeClient", Call, StripeSettings], Awaitable[Outcome]]

READS: dict[str, Step] = {"get_payment": refunds.get_payment, "preview_change": subscriptions.preview_change}
ACCOUNT_ID = re.compile(r"acct_[A-Za-z0-9]+")


def _account_of(call: Call) -> str | None:
    """The seller's, for a direct charge of Stripe Connect."""
    account = call.arguments.get("account")
    if account is not None and not ACCOUNT_ID.fullmatch(str(account)):
        raise Unpayable(Message("{id} is not the id of a Stripe account, which starts with acct_.", id=account))
    return account


async def _list_each(api: "StripeClient", call: Call, settings: StripeSettings) -> Outcome:
    from stripe import PermissionError as NotPermitted

    # A restricted key is granted each of these separately.
    await api.v1.refunds.list_async({"limit": 1})
    await api.v1.charges.list_async({"limit": 1})
    await api.v1.payment_intents.list_async({"limit": 1})
    try:
        await api.v1.subscriptions.list_async({"limit": 1})
    except NotPermitted:
        return Done(Message("The key can read payments and refunds, but no subscriptions. Nothing was written."))
    return Done(Message("The key can read payments, refunds and subscriptions. Nothing was written."))


class StripeConnector(Connector):
    label = "Stripe"
    settings = StripeSettings
    default_url = "https://api.stripe.com"
    own_read_tools = {
        "get_payment": definition("A payment, and how much of it is refundable.", {"id": {"type": "string"}}),
    }
    can_look_up = lists_refunds = is_always_idempotent = True
    recipes = {"refund": refunds.RECIPE, "contract_change": subscriptions.RECIPE}

    def validate_credentials(self, credentials: Mapping[str, str]) -> None:
        super().validate_credentials(credentials)
        if not credentials.get("token", "").startswith(("sk_", "rk_")):
            raise ValidationError({"token": _("Give a secret or a restricted key, which starts with sk_ or rk_.")})

    def is_read(self, tool: str) -> bool:
        return tool in READS

    def carries_key(self, call: Call) -> bool:
        return True

    def objection_to(self, call: Call) -> str:
        try:
            _account_of(call)
            (refunds if call.tool == refunds.RECIPE.tool else subscriptions).validate(call)
        except Unpayable as error:
            return error.cause
        return ""

    async def send(self, transport: TrackedTransport, call: Call) -> Outcome:
        if call.tool in READS:
            return await self._with_api(transport, READS[call.tool], call)
        transport.acts = lambda request: request.method == "POST" and not request.url.path.endswith("/create_preview")
        step = refunds.create_refund if call.tool == refunds.RECIPE.tool else subscriptions.change_subscription
        outcome = await self._with_api(transport, step, call, acts=True)
        if step is subscriptions.change_subscription and isinstance(outcome, NotTaken):
            return never_sent(outcome)  # Stripe kept nothing under the key, so the next request may differ.
        return outcome

    async def find(self, transport: TrackedTransport, call: Call) -> Outcome:
        transport.acts = lambda request: False  # A refusal of the question says nothing of the action.
        step = refunds.find_refund if call.tool == refunds.RECIPE.tool else subscriptions.find_change
        return await self._with_api(transport, step, call)

    async def refund_page(self, transport: TrackedTransport, query: Query) -> Outcome:
        return await self._with_api(transport, listing.list_refunds, Call(arguments=query))

    async def probe(self, transport: TrackedTransport) -> Outcome:
        return await self._with_api(transport, _list_each, Call())

    async def _with_api(self, transport: TrackedTransport, step: Step, call: Call, *, acts: bool = False) -> Outcome:
        from stripe import StripeError

        from connectors.stripe import sdk

        settings = StripeSettings.of(self.connection)
        try:
            return await step(
                sdk.client(transport, self.connection.url, settings.token, _account_of(call)), call, settings
            )
        except Unpayable as error:
            return Blocked("unpayable", error.cause)
        except StripeError as error:
            if not transport.sent:
                return never_sent(sdk.error_of(error))
            return sdk.error_of_action(error) if acts else sdk.error_of(error)
