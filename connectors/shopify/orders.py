"""Finds a Shopify order, and works out what can go back to each of its payments."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from connectors.outcomes import Blocked, CallFailed, Refused
from connectors.shopify import queries
from connectors.shopify.api import Api
from formats import money
from formats.ids import id_key
from formats.messages import Message

GLOBAL_ID = "gid://shopify/Order/"
NUMERIC_ID = re.compile(r"[0-9]{9,19}")  # A shorter number is a name without its #.
FAILED = ("FAILURE", "ERROR")
LOST_OR_OPEN = ("NEEDS_RESPONSE", "UNDER_REVIEW", "LOST", "ACCEPTED", "CHARGE_REFUNDED")


def amount_of(transaction: dict[str, Any]) -> Decimal:
    """In the customer's currency, which is the one that Shopify refunds in."""
    return Decimal(transaction["amountSet"]["presentmentMoney"]["amount"])


def written(amount: Decimal, currency: str) -> str:
    exact = amount.quantize(Decimal(1).scaleb(-money.DIGITS.get(currency, 2)))
    return format(exact if exact == amount else amount, "f")


@dataclass(frozen=True)
class Payment:
    id: str
    gateway: str
    paid: Decimal
    refundable: Decimal
    is_manual: bool  # Such as a bank transfer. Shopify records its refund, and moves no money.


class Order:
    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields, self.currency = fields, fields["presentmentCurrencyCode"]

    def payments(self, only: str = "") -> list[Payment]:
        """Gift cards come first, so that a part refund never turns one into cash. A pending refund counts as made."""
        transactions = self.fields["transactions"]
        refunds = [each for each in transactions if each["kind"] == "REFUND" and each["status"] not in FAILED]
        payments = []
        for each in transactions:
            names = (each["id"], each["id"].rpartition("/")[2], each["paymentId"])
            if each["kind"] in ("SALE", "CAPTURE") and each["status"] == "SUCCESS" and (not only or only in names):
                own = [refund for refund in refunds if (refund["parentTransaction"] or {}).get("id") == each["id"]]
                left = max(amount_of(each) - sum(map(amount_of, own)), Decimal(0))
                payments.append(
                    Payment(
                        each["id"], each["gateway"] or "manual", amount_of(each), left, each["manualPaymentGateway"]
                    )
                )
        return sorted(payments, key=lambda payment: payment.gateway != "gift_card")

    @property
    def refunded(self) -> Decimal:
        refunds = (each for each in self.fields["transactions"] if each["kind"] == "REFUND")
        return sum((amount_of(each) for each in refunds if each["status"] not in FAILED), Decimal(0))

    @property
    def paid(self) -> Decimal:
        return sum((payment.paid for payment in self.payments()), Decimal(0))

    def refundable(self, only: str = "") -> Decimal:
        """A refund to store credit has no payment as its parent, and still uses up what was paid."""
        to_payments = sum((payment.refundable for payment in self.payments(only)), Decimal(0))
        return max(min(to_payments, self.paid - self.refunded), Decimal(0))

    def split(self, amount: Decimal, only: str = "") -> list[tuple[Payment, Decimal]]:
        shares = []
        for payment in self.payments(only):
            if share := min(amount, payment.refundable):
                shares.append((payment, share))
                amount -= share
        return shares

    def facts(self, only: str = "") -> dict[str, Any]:
        customer = self.fields["customer"] or {}
        email = (customer.get("defaultEmailAddress") or {}).get("emailAddress")
        payments = self.payments(only)
        return {
            "id": self.fields["id"],
            "order": self.fields["name"],
            "customer": customer.get("displayName"),
            "customer_ids": [*filter(None, [customer.get("legacyResourceId"), customer.get("id"), email])],
            "currency": self.currency,
            "paid": written(self.paid, self.currency),
            "refunded": written(self.refunded, self.currency),
            "refundable": written(self.refundable(only), self.currency),
            "paid_with": [*dict.fromkeys(payment.gateway for payment in payments)],
            "is_paid_by_hand": any(payment.is_manual and payment.refundable for payment in payments),
            "disputed": any(each["status"] in LOST_OR_OPEN for each in self.fields["disputes"]),
            "created_at": self.fields["createdAt"],
            "cancelled_at": self.fields["cancelledAt"],
            "tags": self.fields["tags"],
            "is_test": self.fields["test"],
        }


async def _id_of(api: Api, given: str) -> str:
    if re.fullmatch(rf"{GLOBAL_ID}[0-9]{{1,19}}", given):
        return given
    # Shopify's search is loose, so the names that it returns are compared again.
    quoted = re.sub(r'["\\]', r"\\\g<0>", given.removeprefix("#"))
    found = (await api.ask(queries.FIND_ORDERS, search=f'name:"{quoted}" OR name:"#{quoted}"'))["orders"]["nodes"]
    ids = [order["id"] for order in found if id_key(order["name"]) == id_key(given)]
    if len(ids) > 1:
        raise CallFailed(
            Blocked("several_orders", Message("Several orders are named {name}. Give the order's id.", name=given))
        )
    return ids[0] if ids else GLOBAL_ID + given if NUMERIC_ID.fullmatch(given) else ""


async def order_of(api: Api, name_or_id: object) -> Order:
    order_id = await _id_of(api, str(name_or_id).strip())
    if not (fields := order_id and (await api.ask(queries.GET_ORDER, id=order_id))["order"]):
        missing = Message("Shopify has no order {name}.", name=name_or_id)
        raise CallFailed(
            Refused("not_found", missing, status=404) if api.transport.sent else Blocked("not_found", missing)
        )
    if max(len(fields["transactions"]), len(fields["refunds"])) >= queries.MOST_LISTED:
        raise CallFailed(Blocked("too_long", Message("The order has too many transactions to read.")))
    return Order(fields)
