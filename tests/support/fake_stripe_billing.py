"""One Stripe subscription, with prorations by the second. It takes only the parameters that Stripe's SDK declares."""

import re
import time
from copy import deepcopy
from urllib.parse import parse_qsl, urlsplit

from stripe.params import (
    InvoiceCreatePreviewParams,
    InvoiceCreatePreviewParamsSubscriptionDetails,
    SubscriptionUpdateParams,
)

from tests.support.fake_stripe import FakeStripe, error
from tests.support.targets import Reply

DAY = 24 * 3600
WITH_PENDING_UPDATES = {"items", "metadata", "payment_behavior", "proration_behavior", "proration_date", "expand"}
PRICES = {
    name: {
        "id": name,
        "nickname": nickname,
        "unit_amount": units,
        "recurring": {"interval": "month", "interval_count": 1},
    }
    for name, nickname, units in [
        ("price_basic", "Basic", 1000),
        ("price_pro", "Pro", 3000),
        ("price_lite", "Lite", 500),
    ]
}


def _names(form, prefix=""):
    return {re.match(r"\[?(\w+)", name.removeprefix(prefix))[1] for name in form if name.startswith(prefix)}


class FakeBilling(FakeStripe):
    def __init__(self):
        super().__init__()
        now = int(time.time())
        self.item = {"id": "si_1", "price": PRICES["price_basic"], "quantity": 3}
        self.item |= {"current_period_start": now - 15 * DAY, "current_period_end": now + 15 * DAY}
        self.subscription = {"id": "sub_1", "object": "subscription", "status": "active", "currency": "eur"}
        self.subscription |= {"items": {"object": "list", "data": [self.item]}, "metadata": {}, "pending_update": None}
        self.subscription |= {"customer": "cus_1", "cancel_at_period_end": False, "latest_invoice": "in_0"}
        self.subscription["collection_method"] = "charge_automatically"
        self.unbilled = []
        self.invoices, self.card_works, self.balance = {}, True, 0

    @property
    def updates(self):
        return [request for request in self.posts if "/subscriptions/" in request.path]

    @property
    def charged(self):
        return [invoice["amount_due"] for invoice in self.invoices.values() if invoice["status"] == "paid"]

    def settle(self, *, is_paid):
        """The customer pays the open invoice, or its 23 hours pass."""
        pending, self.subscription["pending_update"] = self.subscription["pending_update"], None
        self.invoices[self.subscription["latest_invoice"]]["status"] = "paid" if is_paid else "void"
        if is_paid:
            self.item |= pending["subscription_items"][0]
            self.subscription["metadata"] |= pending["metadata"]

    def answer(self, request):
        url, form = urlsplit(request.path), dict(parse_qsl(request.body.decode(), keep_blank_values=True))
        match request.method, *url.path.split("/")[2:]:
            case "GET", "subscriptions", "sub_1":
                customer = {"customer": {"id": "cus_1", "name": "Example Books", "metadata": {"customer_id": "C-1"}}}
                return Reply(200, self.subscription | (customer if "customer" in url.query else {}))
            case "GET", "prices", name if name in PRICES:
                return Reply(200, PRICES[name])
            case "GET", "invoices", name:
                return Reply(200, self.invoices[name])
            case "POST", "invoices", "create_preview":
                return self._preview(form)
            case "POST", "subscriptions", "sub_1":
                mishap = self.mishaps.popleft() if self.mishaps else lambda execute: execute()
                return mishap(lambda: self._update_once(request.headers["Idempotency-Key"], form))
        return super().answer(request)

    def _new_item(self, form, name):
        assert form[f"{name}[0][id]"] == self.item["id"], "Stripe would add a second item."
        return {"price": PRICES[form[f"{name}[0][price]"]], "quantity": int(form.get(f"{name}[0][quantity]", 1))}

    def _prorated(self, new, at):
        start, end = self.item["current_period_start"], self.item["current_period_end"]
        assert start <= at < end, "Stripe prorates only within the current period."
        before, after = (each["price"]["unit_amount"] * each["quantity"] for each in (self.item, new))
        total = round((after - before) * (end - at) / (end - start))
        lines = {"object": "list", "data": [{"period": {"start": at, "end": end}}, *self.unbilled]}
        return {"total": total, "amount_due": max(total - self.balance, 0), "lines": lines}

    def _preview(self, form):
        assert _names(form) <= InvoiceCreatePreviewParams.__annotations__.keys()
        assert (
            _names(form, "subscription_details") <= InvoiceCreatePreviewParamsSubscriptionDetails.__annotations__.keys()
        )
        new = self._new_item(form, "subscription_details[items]")
        if form.get("preview_mode") == "recurring" or self.subscription["status"] == "trialing":
            total, period = new["price"]["unit_amount"] * new["quantity"], {"start": self.item["current_period_end"]}
            return Reply(200, {"total": total, "amount_due": total, "lines": {"data": [{"period": period}]}})
        return Reply(200, self._prorated(new, int(form["subscription_details[proration_date]"])))

    def _update_once(self, key, form):
        first_form, reply = self.stored.get(key) or self.stored.setdefault(key, (form, deepcopy(self._update(form))))
        return reply if first_form == form else error(400, "Other parameters.", type="idempotency_error")

    def _update(self, form):
        waits = form.get("payment_behavior") == "pending_if_incomplete"
        assert _names(form) <= (WITH_PENDING_UPDATES if waits else SubscriptionUpdateParams.__annotations__.keys())
        metadata = {"mehet_key": form["metadata[mehet_key]"]}
        if "cancel_at" in form:
            self.subscription["cancel_at"] = None
        elif "cancel_at_period_end" in form:
            self.subscription["cancel_at_period_end"] = form["cancel_at_period_end"].lower() == "true"
        else:
            new, name = self._new_item(form, "items"), f"in_{len(self.invoices) + 1}"
            status = "paid" if self.card_works and waits else "open"
            self.invoices[name] = self._prorated(new, int(form["proration_date"])) | {"id": name, "status": status}
            self.subscription["latest_invoice"] = name
            if waits and not self.card_works:
                self.subscription["pending_update"] = {"subscription_items": [new], "metadata": metadata}
                return self._with_invoice()
            self.item |= new
        self.subscription["metadata"] |= metadata
        return self._with_invoice()

    def _with_invoice(self):
        name = self.subscription["latest_invoice"]
        return Reply(200, self.subscription | {"latest_invoice": self.invoices.get(name, {"id": name})})
