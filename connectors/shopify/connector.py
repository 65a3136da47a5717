"""Refunds through Shopify's Admin GraphQL API."""

import json
from contextlib import suppress
from typing import Annotated

import httpx2
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, gettext_noop

from connectors.base import Call, Connector
from connectors.network.address_guard import ANY
from connectors.network.client import TrackedTransport
from connectors.oauth import Grant
from connectors.outcomes import Blocked, Done, Outcome
from connectors.recipes import Recipe
from connectors.refund_listing import Query
from connectors.settings import ClientId, ClientSecret, Input, Settings, Token
from connectors.shopify import listing, queries
from connectors.shopify.api import TOKEN_HEADER, Api
from connectors.shopify.orders import order_of
from connectors.shopify.refunds import create_refund, find_refund
from connectors.tool_results import definition
from formats.messages import Message

_PAYMENT = {"payment": "has(payload.payment_id) ? payload.payment_id : null"}
_ORDER = {"tool": "get_order", "arguments": {"id": "payload.order_id"} | _PAYMENT}

RECIPE = Recipe(
    tool="create_refund",
    route=("POST mutation", f"/admin/api/{ANY}/graphql.json"),
    mutation="refundCreate",
    arguments={
        "order": "checks.order.id",
        "amount": "payload.amount",
        "currency": "currency",
        "is_covered": "amount <= double(checks.order.refundable)",
    }
    | _PAYMENT,
    editable=["amount"],
    may_fail_late=True,
    checks=[
        _ORDER
        | {
            "holds": "currency == facts.currency",
            "message": gettext_noop("The customer paid in {currency}"),
            "on_fail": "reject",
        },
        _ORDER
        | {
            "name": "order",
            "holds": "amount <= double(facts.refundable)",
            "ok": gettext_noop("{refundable} refundable"),
            "message": gettext_noop("Only {refundable} is refundable"),
            "show": ["order", "customer", "paid", "paid_with", "refunded", "refundable"],
            "amounts": ["paid", "refunded"],
            "customer_name": "facts.customer",
            "customer_id": "facts.customer_ids",
            "subject": "facts.order",
        },
        _ORDER
        | {
            "holds": "!has(payload.payment_id) || size(facts.paid_with) > 0",
            "message": gettext_noop("The order has no such payment"),
            "on_fail": "reject",
        },
        _ORDER
        | {
            "holds": "!facts.is_paid_by_hand",
            "message": gettext_noop("It was paid manually, so Shopify will only record the refund"),
        },
        _ORDER | {"holds": "!facts.disputed", "message": gettext_noop("The customer has disputed this payment")},
    ],
)


def _is_mutation(request: httpx2.Request) -> bool:
    return bool(json.loads(request.content)["query"].startswith("mutation"))


class ShopifySettings(Settings):
    token: Token = ""
    client_id: ClientId = ""
    client_secret: ClientSecret = ""
    notify_customer: Annotated[
        bool,
        Input(
            gettext_lazy("Notify the customer"), gettext_lazy("Shopify then mails them its refund notice. Empty: no.")
        ),
    ] = False

    def inconsistencies(self) -> dict[str, str]:
        cause = _("Give an app's client id and secret, or else an access token.")
        if self.token:
            return {"token": cause} if self.client_id or self.client_secret else {}
        return {name: cause for name in ("client_id", "client_secret") if not getattr(self, name)}

    def grant(self, url: str) -> Grant | None:
        token_url = f"{url.rstrip('/')}/admin/oauth/access_token"
        return None if self.token else Grant(token_url, self.client_id, self.client_secret, "body", header=TOKEN_HEADER)


class ShopifyConnector(Connector):
    label = "Shopify"
    settings = ShopifySettings
    own_read_tools = {
        "get_order": definition(
            "An order by its name or id: its customer, what was paid, and what is refundable.",
            {"id": {"type": ["string", "integer"]}},
        )
    }
    can_look_up = lists_refunds = is_always_idempotent = True
    recipes = {"refund": RECIPE}

    def validate(self) -> None:
        super().validate()
        with suppress(httpx2.InvalidURL):  # The field reports that.
            url = httpx2.URL(self.connection.url)
            if url.raw_path != b"/" or url.host == "admin.shopify.com":
                raise ValidationError(
                    {"url": _("Give the store's own address alone, such as https://acme.myshopify.com.")}
                )

    def carries_key(self, call: Call) -> bool:
        return True

    def objection_to(self, call: Call) -> str:
        return "" if call.arguments["is_covered"] else Message("The amount is more than is refundable.")

    async def send(self, transport: TrackedTransport, call: Call) -> Outcome:
        if call.tool == "get_order":
            order = await order_of(self._api(transport), call.arguments.get("id"))
            return Done(order.facts(call.arguments.get("payment", "")))
        transport.acts = _is_mutation
        return await create_refund(
            self._api(transport), call, notify=ShopifySettings.of(self.connection).notify_customer
        )

    async def find(self, transport: TrackedTransport, call: Call) -> Outcome:
        transport.acts = lambda request: False  # A refusal of the question says nothing of the refund.
        return await find_refund(self._api(transport), call)

    async def refund_page(self, transport: TrackedTransport, query: Query) -> Outcome:
        return await listing.list_refunds(self._api(transport), query)

    async def probe(self, transport: TrackedTransport) -> Outcome:
        data = await self._api(transport).ask(queries.GET_SCOPES)
        scopes = {each["handle"] for each in data["currentAppInstallation"]["accessScopes"]}
        scopes |= {scope.replace("write_", "read_") for scope in scopes}
        if missing := sorted({"write_orders", "read_customers"} - scopes):
            return Blocked(
                "scope_missing", Message("The app needs these scopes too: {scopes}.", scopes=", ".join(missing))
            )
        if "read_all_orders" not in scopes:
            return Done(
                Message(
                    "It can refund {name}'s orders for 60 days. Older ones need read_all_orders.",
                    name=data["shop"]["name"],
                )
            )
        return Done(Message("It can refund {name}'s orders.", name=data["shop"]["name"]))

    def _api(self, transport: TrackedTransport) -> Api:
        return Api(transport, self.connection.url, self.connection.credentials.get("token", ""))
