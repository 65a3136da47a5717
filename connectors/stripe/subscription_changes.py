"""A contract change's `changes`, read as changes to a Stripe subscription."""

import re
from dataclasses import dataclass
from typing import Any

from connectors.stripe.units import Unpayable
from formats.messages import Message

SUBSCRIPTION_ID = re.compile(r"sub_[A-Za-z0-9_]+")
CANCEL = "cancel_at_period_end"
FORMS = {"price": r"[A-Za-z0-9_-]{1,200}", "quantity": r"[0-9]{1,8}", CANCEL: r"true|false"}


def _text(value: Any) -> str:
    """Agents write 12 or "12", and true or "True"."""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
    return text.lower() if text.lower() in ("true", "false") else text


def is_ending(subscription: dict[str, Any]) -> bool:
    """Stripe's customer portal cancels by setting a date."""
    return bool(subscription[CANCEL] or subscription.get("cancel_at"))


@dataclass(frozen=True)
class Changes:
    old: dict[str, str]
    new: dict[str, str]

    @classmethod
    def of(cls, arguments: dict[str, Any]) -> "Changes":
        """Raises Unpayable."""
        if not SUBSCRIPTION_ID.fullmatch(str(arguments.get("id"))):
            raise Unpayable(
                Message("{id} is not the id of a Stripe subscription, which starts with sub_.", id=arguments.get("id"))
            )
        old = {each["field"]: _text(each["from"]) for each in arguments["changes"]}
        new = {each["field"]: _text(each["to"]) for each in arguments["changes"] if each["to"] is not None}
        for name in old:
            if name not in FORMS:
                raise Unpayable(
                    Message("Stripe cannot change {name}. It can change: {names}.", name=name, names=", ".join(FORMS))
                )
            if not re.fullmatch(FORMS[name], new.get(name, "")):
                raise Unpayable(Message("The new {name} is not one that Stripe takes.", name=name))
        if CANCEL in new and len(new) > 1:  # Stripe cannot make a cancellation depend on a payment.
            raise Unpayable(Message("Propose a cancellation apart from a new price or quantity."))
        return cls(old, new)

    def item_in(self, subscription: dict[str, Any]) -> dict[str, Any] | None:
        """The one that it is about. Among several, the old price says which."""
        items: list[dict[str, Any]] = subscription["items"]["data"]
        if len(items) > 1 and CANCEL not in self.new:
            items = [item for item in items if item["price"]["id"] == self.old.get("price")]
        return items[0] if items else None

    def items_for(self, item: dict[str, Any]) -> list[dict[str, Any]]:
        """Without its id Stripe would add an item, and without a quantity it would reset that to 1."""
        quantity = int(self.new.get("quantity", item["quantity"]))
        return [{"id": item["id"], "price": self.new.get("price", item["price"]["id"]), "quantity": quantity}]

    def differences(self, subscription: dict[str, Any], item: dict[str, Any]) -> str:
        now = _terms(subscription, item)
        return ", ".join(f"{name} {now[name]}" for name in self.old if self.old[name] != now[name])

    def are_made_in(self, subscription: dict[str, Any]) -> bool:
        return any(self.new.items() <= _terms(subscription, item).items() for item in subscription["items"]["data"])


def _terms(subscription: dict[str, Any], item: dict[str, Any]) -> dict[str, str]:
    terms = {"price": item["price"]["id"], "quantity": item.get("quantity"), CANCEL: is_ending(subscription)}
    return {name: _text(value) for name, value in terms.items()}
