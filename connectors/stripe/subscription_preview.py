"""What a change to a subscription would cost, by Stripe's own preview."""

from datetime import date, datetime, time
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from connectors.stripe.subscription_changes import CANCEL, Changes, is_ending
from connectors.stripe.units import Unpayable, from_stripe
from formats.messages import Message

if TYPE_CHECKING:
    from stripe import StripeClient


class Preview:
    """The same proposal always gives the same proration date, so the figures stay as they were shown."""

    def __init__(self, api: "StripeClient", arguments: dict[str, Any], subscription: dict[str, Any]) -> None:
        self.api, self.subscription, self.changes = api, subscription, Changes.of(arguments)
        self.zone, self.day = ZoneInfo(arguments["timezone"]), date.fromisoformat(arguments["day"])
        self.proposed_at = datetime.fromisoformat(arguments["proposed_at"]).astimezone(self.zone)
        self.is_for_later = self.day > self.proposed_at.date()
        self.starts = int(max(self.proposed_at, datetime.combine(self.day, time(), self.zone)).timestamp())
        self.item = self.changes.item_in(subscription) or {}
        self.has_other_items = False

    @property
    def obstacle(self) -> str:
        if self.subscription["status"] not in ("active", "trialing", "past_due"):
            return "status"
        if self.subscription.get("schedule") or self.subscription.get("pending_update"):
            return "other_change"
        if not self.item:
            return "several_items"
        is_metered = any(item.get("quantity") is None for item in self.subscription["items"]["data"])
        return "metered" if is_metered and CANCEL not in self.changes.new else ""

    @property
    def is_paid_later(self) -> bool:
        """Stripe can hold a change back only for a payment that succeeds or fails at once."""
        usual = (self.subscription["customer"].get("invoice_settings") or {}).get("default_payment_method")
        method = self.subscription.get("default_payment_method") or usual or {}
        is_debit = method.get("type", "").endswith(("_debit", "_bank_account"))
        return bool(is_debit or self.subscription["collection_method"] == "send_invoice")

    @property
    def proration(self) -> dict[str, Any]:
        return {
            "items": self.changes.items_for(self.item),
            "proration_behavior": "always_invoice",
            "proration_date": max(self.starts, self.item["current_period_start"]),
        }

    async def facts(self) -> dict[str, Any]:
        customer, price = self.subscription["customer"], self.item.get("price", {})
        facts = {
            "subscription": self.subscription["id"],
            "status": self.subscription["status"],
            "customer": customer["id"],
            "customer_ids": [customer["id"], *filter(None, [(customer.get("metadata") or {}).get("customer_id")])],
            "name": customer.get("name"),
            "price": _name_of(price),
            "quantity": self.item.get("quantity"),
            "obstacle": self.obstacle,
            "differences": self.changes.differences(self.subscription, self.item) if self.item else "",
            "is_backdated": self.day < self.proposed_at.date(),
            "starts": self.starts,
        }
        if self.obstacle:
            return facts | {"charges": None, "has_other_items": False}
        if self.changes.new.get("price", price["id"]) != price["id"]:
            price = await self._price(self.changes.new["price"])
        charges = await self._charges(price)
        return facts | {"new_price": _name_of(price), "charges": charges, "has_other_items": self.has_other_items}

    async def _price(self, price_id: str) -> dict[str, Any]:
        from stripe import InvalidRequestError

        try:
            price = (await self.api.v1.prices.retrieve_async(price_id)).to_dict()
        except InvalidRequestError:  # Its 404 would be taken for the subscription's.
            price = {}
        if not price.get("recurring") or price["recurring"].get("usage_type") == "metered":
            raise Unpayable(Message("Stripe has no fixed recurring price {id}.", id=price_id))
        return price

    async def _charges(self, price: dict[str, Any]) -> dict[str, Any]:
        """What an approval rests on."""
        period_end = self.item["current_period_end"]
        if CANCEL in self.changes.new:
            ends = "" if self.is_for_later else datetime.fromtimestamp(period_end, self.zone).date().isoformat()
            return {"ends": ends if self.changes.new[CANCEL] == "true" else None}
        currency = self.subscription["currency"].upper()
        charges = {"currency": currency, "is_invoiced": self.is_paid_later}
        if self.starts < period_end:  # Stripe prorates only within the current period.
            invoice = await self._invoice(subscription_details=self.proration)
            # With nothing to prorate, as in a trial, the preview is of the next renewal.
            is_at_once = self.subscription["status"] != "trialing" and any(
                line["period"]["start"] < period_end for line in invoice["lines"]["data"]
            )
            self.has_other_items = is_at_once and any(
                (line.get("parent") or {}).get("invoice_item_details") for line in invoice["lines"]["data"]
            )
            due, total = (invoice["amount_due"], invoice["total"]) if is_at_once else (0, 0)
            charges |= {"due": from_stripe(due, currency), "credit": from_stripe(max(-total, 0), currency)}
        if not is_ending(self.subscription):
            items = {"items": self.changes.items_for(self.item)}
            recurring = await self._invoice(preview_mode="recurring", subscription_details=items)
            charges["then"] = from_stripe(recurring["total"], currency)
            charges["every"] = [price["recurring"]["interval_count"], price["recurring"]["interval"]]
        return charges

    async def _invoice(self, **parameters: Any) -> dict[str, Any]:
        asked: Any = {"subscription": self.subscription["id"], **parameters}
        return (await self.api.v1.invoices.create_preview_async(asked)).to_dict()


def _name_of(price: dict[str, Any]) -> str | None:
    return price.get("nickname") or price.get("lookup_key") or price.get("id")
