"""Lists a store's refunds, for a reconciliation. Shopify has no list of them, so they are reached through orders."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from connectors.outcomes import Outcome
from connectors.refund_listing import ListedRefund, Query, Status, page
from connectors.shopify import queries
from connectors.shopify.api import Api
from connectors.shopify.orders import FAILED, amount_of
from connectors.shopify.refunds import NOTE
from formats.messages import Message

GLOBAL_ID = "gid://shopify/Refund/"
KEY_IN_NOTE = re.compile(re.escape(NOTE).replace(r"\{\}", "([0-9a-f-]+)"))
AT_ONCE = 10  # With their transactions, more refunds would cost more than Shopify allows one query.
OLD_ORDERS = Message("The app lacks the scope read_all_orders, so it cannot see refunds of orders older than 60 days.")


def _status_of(transactions: list[dict[str, Any]]) -> Status:
    standing = [each for each in transactions if each["status"] not in FAILED]
    if not standing:
        return "failed"
    if any(each["status"] != "SUCCESS" for each in standing):
        return "pending"
    return "manual" if any(each["manualPaymentGateway"] for each in standing) else "paid"


def _listed(refund: dict[str, Any]) -> ListedRefund | None:
    """None for one that only takes goods back. Where a part has failed, the amount is the rest."""
    transactions = [each for each in refund["transactions"]["nodes"] if each["kind"] == "REFUND"]
    if not transactions:
        return None
    counted = [each for each in transactions if each["status"] not in FAILED] or transactions
    key = KEY_IN_NOTE.search(refund["note"] or "")
    return ListedRefund(
        id=refund["id"].removeprefix(GLOBAL_ID),
        key=key[1] if key else "",
        payment=refund["order"]["name"],
        amount=sum(map(amount_of, counted), Decimal(0)),
        currency=transactions[0]["amountSet"]["presentmentMoney"]["currencyCode"],
        status=_status_of(transactions),
        created_at=refund["createdAt"] or refund["updatedAt"],
    )


def _too_long(name: str) -> str:
    return Message("Order {name} has too many refunds or transactions to read.", name=name)


def _unseen_orders(data: dict[str, Any]) -> list[str]:
    scopes = [each["handle"] for each in data["currentAppInstallation"]["accessScopes"]]
    return [] if "read_all_orders" in scopes else [OLD_ORDERS]


def _cut_off(orders: list[dict[str, Any]]) -> list[str]:
    return [_too_long(order["name"]) for order in orders if len(order["refunds"]) >= queries.MOST_LISTED]


def _details_of(refunds: list[dict[str, Any]]) -> list[Query]:
    ids = [refund["id"] for refund in refunds]
    return [{"ids": ids[start : start + AT_ONCE]} for start in range(0, len(ids), AT_ONCE)]


async def _of_period(api: Api, query: Query) -> Outcome:
    since, until = (datetime.fromisoformat(query[name]).astimezone(UTC) for name in ("since", "until"))
    # An order may have been changed again since its refund, so `updated_at` has no upper bound.
    search = f"updated_at:>='{since:%Y-%m-%dT%H:%M:%SZ}' AND created_at:<'{until:%Y-%m-%dT%H:%M:%SZ}'"
    data = await api.ask(queries.LIST_ORDERS, search=search, after=query.get("after"))
    orders, paging = data["orders"]["nodes"], data["orders"]["pageInfo"]
    refunds = [
        refund
        for order in orders
        for refund in order["refunds"]
        if since <= datetime.fromisoformat(refund["createdAt"] or refund["updatedAt"]) < until
    ]
    following = [query | {"after": paging["endCursor"]}] if paging["hasNextPage"] else []
    return page(more=_details_of(refunds) + following, gaps=_unseen_orders(data) + _cut_off(orders))


async def _of_order(api: Api, order_id: str) -> Outcome:
    data = await api.ask(queries.LIST_REFUNDS_OF_ORDER, id=order_id)
    if not (order := data["order"]):
        return page(gaps=_unseen_orders(data))
    return page(more=_details_of(order["refunds"]), gaps=_cut_off([order]))


async def _by_ids(api: Api, ids: list[str]) -> Outcome:
    data = await api.ask(queries.GET_REFUNDS, ids=ids)
    refunds = [refund for refund in data["nodes"] if refund]
    gaps = [_too_long(each["order"]["name"]) for each in refunds if each["transactions"]["pageInfo"]["hasNextPage"]]
    gaps += _unseen_orders(data) if len(refunds) < len(ids) else []
    return page(filter(None, map(_listed, refunds)), gaps=gaps)


async def list_refunds(api: Api, query: Query) -> Outcome:
    if "since" in query:
        return await _of_period(api, query)
    if "action" in query:
        return await _of_order(api, query["action"]["order"])
    return await _by_ids(api, query.get("ids") or [GLOBAL_ID + query["id"]])
