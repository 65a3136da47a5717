"""A Shopify store that runs every document against Shopify's own schema, which `make test` downloads."""

import gzip
import json
import os
import re
from collections import deque
from copy import deepcopy
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl
from uuid import uuid4

import graphql
import pytest

from connectors.shopify.queries import API_VERSION
from tests.support.targets import HttpTarget, Reply

SCHEMA = Path(__file__).parents[2] / f".venv/shopify/admin_{API_VERSION}.json.gz"
CUSTOMER = {"id": "gid://shopify/Customer/7001", "legacyResourceId": "7001", "displayName": "Example Books"}
CUSTOMER["defaultEmailAddress"] = {"emailAddress": "books@example.com"}
THROTTLED = {
    "errors": [{"message": "Throttled", "extensions": {"code": "THROTTLED"}}],
    "extensions": {
        "cost": {"requestedQueryCost": 1010, "throttleStatus": {"currentlyAvailable": 10, "restoreRate": 50}}
    },
}


@cache
def schema():
    if not SCHEMA.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "It needs Shopify's schema. Install npm, and run make test."
        )
    return graphql.build_client_schema(json.loads(gzip.decompress(SCHEMA.read_bytes()))["data"], assume_valid=True)


@cache
def validated(query):
    document = graphql.parse(query)
    assert graphql.validate(schema(), document, [*graphql.specified_rules, graphql.NoDeprecatedCustomRule]) == []
    return document


def amount_of(transaction):
    return Decimal(transaction["amountSet"]["presentmentMoney"]["amount"])


class FakeShopify(HttpTarget):
    def __init__(self):
        schema()
        super().__init__()
        self.client = {"client_id": "mehet", "client_secret": "shpss-the-secret-of-the-shop-client"}
        self.tokens, self.scopes = set(), ["write_orders", "read_customers", "read_all_orders"]
        self.orders, self.refunds, self.stored, self.inputs = {}, {}, {}, []
        self.mishaps = deque()  # Each takes the step that carries a mutation out, and gives the reply.
        self.statuses = {}  # Of new refunds, by gateway.

    def order(self, name="#1047", currency="EUR", **payments):
        order = {"id": f"gid://shopify/Order/{5_000_000_000 + len(self.orders)}", "name": name, "customer": CUSTOMER}
        order |= {"presentmentCurrencyCode": currency, "createdAt": "2031-01-01T09:00:00Z", "test": False}
        order["updatedAt"] = order["createdAt"]
        self.orders[order["id"]] = order = order | {"tags": [], "disputes": [], "refunds": [], "transactions": []}
        for gateway, amount in (payments or {"shopify_payments": "200.0"}).items():
            self.transact(order, "SALE", gateway, amount)
        return order

    def transact(self, order, kind, gateway, amount, status="SUCCESS", parent=None):
        number = sum(len(each["transactions"]) for each in self.orders.values()) + 1
        money = {"presentmentMoney": {"amount": amount, "currencyCode": order["presentmentCurrencyCode"]}}
        transaction = {"id": f"gid://shopify/OrderTransaction/{number}", "kind": kind, "gateway": gateway}
        transaction["manualPaymentGateway"] = gateway == "manual"
        order["transactions"].append(transaction | {"status": status, "amountSet": money, "parentTransaction": parent})
        return order["transactions"][-1]

    @property
    def refund_transactions(self):
        return [each for refund in self.refunds.values() for each in refund["transactions"]["nodes"]]

    @property
    def paid_back(self):
        return [
            (each["gateway"], str(amount_of(each))) for each in self.refund_transactions if each["status"] == "SUCCESS"
        ]

    def answer(self, request):
        if request.path == "/admin/oauth/access_token":
            if dict(parse_qsl(request.body.decode())) != self.client | {"grant_type": "client_credentials"}:
                return Reply(400, {"error": "invalid_client"})
            self.tokens.add(token := f"shpat-{uuid4().hex}")
            return Reply(200, {"access_token": token, "scope": ",".join(self.scopes), "expires_in": 86399})
        if request.headers["X-Shopify-Access-Token"] not in self.tokens:
            return Reply(401, {"errors": "[API] Invalid API key or access token"})
        assert request.path == f"/admin/api/{API_VERSION}/graphql.json"
        if request.json["query"].startswith("mutation") and self.mishaps:
            return self.mishaps.popleft()(lambda: self._execute(request.json))
        return self._execute(request.json)

    def _execute(self, body):
        root = {
            "order": lambda info, id: self.orders.get(id),
            "orders": self._orders,
            "nodes": lambda info, ids: [self.refunds.get(id) for id in ids],
            "refund": lambda info, id: self.refunds.get(id),
            "refundCreate": self._refund_once,
            "shop": {"name": "Acme"},
            "currentAppInstallation": {"accessScopes": [{"handle": each} for each in self.scopes]},
        }
        result = graphql.execute(schema(), validated(body["query"]), root, variable_values=body["variables"])
        assert all(each.extensions for each in result.errors or []), result.errors
        return Reply(200, result.formatted)

    def _orders(self, info, query, first, after=None, **more):
        if not (period := re.fullmatch(r"updated_at:>='(\S+Z)' AND created_at:<'(\S+Z)'", query)):
            return {"nodes": self._search(query)}
        found = [each for each in self.orders.values() if each["updatedAt"] >= period[1]]
        found = sorted((each for each in found if each["createdAt"] < period[2]), key=lambda each: each["updatedAt"])
        start = int(after or 0)
        paging = {"hasNextPage": start + first < len(found), "endCursor": str(start + first)}
        return {"nodes": found[start : start + first], "pageInfo": paging}

    def _search(self, query):
        """As loosely as Shopify, and only by names that are quoted."""
        assert re.fullmatch(r'name:"(?:[^"\\]|\\.)*"(?: OR name:"(?:[^"\\]|\\.)*")*', query), query
        names = re.findall(r'name:"((?:[^"\\]|\\.)*)"', query)
        return [order for order in self.orders.values() if any(name.lower() in order["name"].lower() for name in names)]

    def _refund_once(self, info, input):
        key = graphql.get_directive_values(
            schema().get_directive("idempotent"), info.field_nodes[0], info.variable_values
        )["key"]
        if key not in self.stored:
            self.stored[key] = deepcopy(input), self._refund(input)
        if self.stored[key][0] != input:
            return {"userErrors": [{"message": "The idempotency key was used with other parameters."}]}
        return self.stored[key][1]

    def _refund(self, input):
        self.inputs.append(input)
        order = self.orders[input["orderId"]]
        assert (input["currency"], input.get("allowOverRefunding", False)) == (order["presentmentCurrencyCode"], False)
        made = []
        for each in input["transactions"]:
            [parent] = [one for one in order["transactions"] if one["id"] == each["parentId"]]
            earlier = [
                one
                for one in order["transactions"]
                if one["parentTransaction"] is parent and one["status"] != "FAILURE"
            ]
            assert parent["gateway"] == each["gateway"]
            assert Decimal(each["amount"]) + sum(map(amount_of, earlier)) <= amount_of(parent)
            status = self.statuses.get(each["gateway"], "SUCCESS")
            made.append(self.transact(order, each["kind"], each["gateway"], each["amount"], status, parent))
        return {"refund": self.add_refund(order, made, input["note"]), "userErrors": []}

    def add_refund(self, order, transactions, note=None, at=None):
        at = at or f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        refund = {"__typename": "Refund", "id": f"gid://shopify/Refund/{900 + len(self.refunds)}", "note": note}
        refund |= {"createdAt": at, "updatedAt": at, "order": {"name": order["name"]}}
        refund["transactions"] = {"nodes": transactions, "pageInfo": {"hasNextPage": False}}
        order["refunds"].append(refund)
        order.update(createdAt=min(order["createdAt"], at), updatedAt=at)
        self.refunds[refund["id"]] = refund
        return refund
