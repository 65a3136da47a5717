"""Stripe's payments and refunds, with its memory for idempotency keys."""

import time
from collections import deque
from copy import deepcopy
from urllib.parse import parse_qsl, urlsplit

from tests.support.targets import DROP, HttpTarget, Reply

KEY = "rk_test_of_the_fake_stripe"


def error(status, message="No.", *, code=None, type="invalid_request_error", headers=None):
    return Reply(status, {"error": {"type": type, "code": code, "message": message}}, headers or {})


# What can befall a request to refund. Each takes the step that carries it out, and gives the reply.
def lost_reply(execute):
    execute()
    return DROP


def lost_request(execute):
    return DROP


def stored_500(execute):
    return execute(crash=True)


def turned_away(reply):
    """Before execution starts, so nothing is stored under the key."""
    return lambda execute: reply


class FakeStripe(HttpTarget):
    def __init__(self):
        super().__init__()
        self.charges, self.intents, self.bookings, self.refunds = {}, {}, {}, []
        self.stored = {}  # By idempotency key. Clearing it is what 24 hours do.
        self.mishaps = deque()
        self.unfinished = []
        self.forbidden = set()  # Resources that the restricted key may not read.
        self.new_status = "succeeded"

    def pay(self, units=20000, currency="eur", *, customer="cus_1", metadata=None, captured=True):
        """Makes ch_N and its payment intent pi_N."""
        number = len(self.charges) + 1
        shared = {"amount": units, "currency": currency, "customer": customer, "metadata": metadata or {}}
        shared |= {"description": "Two atlases"}
        charge = {"id": f"ch_{number}", "object": "charge", "payment_intent": f"pi_{number}"}
        charge |= {"amount_captured": units if captured else 0, "billing_details": {"name": "Example Books"}}
        intent = {"id": f"pi_{number}", "object": "payment_intent", "latest_charge": charge["id"]}
        self.charges[charge["id"]], self.intents[intent["id"]] = shared | charge, shared | intent

    def add_refund(self, charge_id, units, metadata=None):
        charge = self.charges[charge_id]
        refund = {"id": f"re_{len(self.refunds) + 1}", "object": "refund", "amount": units, "charge": charge_id}
        refund |= {"payment_intent": charge["payment_intent"], "currency": charge["currency"]}
        refund["created"] = int(time.time())
        self.refunds.append(refund | {"status": self.new_status, "metadata": metadata or {}})
        return self.refunds[-1]

    def finish_after_500(self):
        self.add_refund(*self.unfinished.pop())

    def fail(self, refund_id):
        [refund] = [each for each in self.refunds if each["id"] == refund_id]
        refund.update(status="failed", failure_reason="expired_or_canceled_card")

    @property
    def posts(self):
        return [request for request in self.requests if request.method == "POST"]

    @property
    def paid_back(self):
        return [refund["amount"] for refund in self.refunds if refund["status"] != "failed"]

    def answer(self, request):
        if (given := request.headers.get("Authorization", "").removeprefix("Bearer ")) != KEY:
            return error(401, f"Invalid API Key provided: {given}")  # Stripe masks it, but a proxy might not.
        url = urlsplit(request.path)
        resource, _, name = url.path.removeprefix("/v1/").partition("/")
        query = dict(parse_qsl(url.query))
        if resource in self.forbidden:
            return error(403, f"The key lacks the permission to read {resource}.")
        if (request.method, url.path) == ("POST", "/v1/refunds"):
            mishap = self.mishaps.popleft() if self.mishaps else lambda execute: execute()
            return mishap(lambda crash=False: self._once(request, crash))
        if resource == "balance_transactions":
            return Reply(200, self.bookings[name])
        known = {"charges": self.charges, "payment_intents": self.intents}.get(resource, {})
        if resource == "refunds":
            known = {each["id"]: each for each in self.refunds}
        if not name:
            return self._list(url.path, list(known.values()), query)
        if name not in known:
            return error(404, f"No such {resource[:-1]}: '{name}'", code="resource_missing")
        if resource == "refunds":
            return Reply(200, known[name])
        if resource == "charges":
            return Reply(200, self._charge(name))
        expanded = {"latest_charge": self._charge(known[name]["latest_charge"])}
        return Reply(200, known[name] | (expanded if query.get("expand[0]") == "latest_charge" else {}))

    def _charge(self, name):
        refunded = sum(each["amount"] for each in self.refunds if each["charge"] == name and each["status"] != "failed")
        return self.charges[name] | {"amount_refunded": refunded}

    def _list(self, path, rows, query):
        filters = query.keys() & {"charge", "payment_intent"}
        rows = [row for row in reversed(rows) if all(row[name] == query[name] for name in filters)]
        if "created[gte]" in query:
            rows = [row for row in rows if int(query["created[gte]"]) <= row["created"] < int(query["created[lt]"])]
        if "starting_after" in query:
            rows = rows[[row["id"] for row in rows].index(query["starting_after"]) + 1 :]
        limit = int(query.get("limit", 10))
        if not 1 <= limit <= 100:
            return error(400, "Invalid limit.")
        return Reply(200, {"object": "list", "url": path, "data": rows[:limit], "has_more": len(rows) > limit})

    def _once(self, request, crash):
        key, form = request.headers["Idempotency-Key"], dict(parse_qsl(request.body.decode()))
        if key not in self.stored:
            self.stored[key] = form, deepcopy(self._refund(form, crash))
            return self.stored[key][1]
        first_form, reply = self.stored[key]
        if first_form != form:
            return error(400, "Keys can only be used with the same parameters.", type="idempotency_error")
        return Reply(reply.status, reply.body, reply.headers | {"Idempotent-Replayed": "true"})

    def _refund(self, form, crash):
        name = form.get("charge") or self.intents.get(form.get("payment_intent"), {}).get("latest_charge")
        if name not in self.charges:
            return error(404, "No such payment.", code="resource_missing")
        charge = self._charge(name)
        left = charge["amount_captured"] - charge["amount_refunded"]
        units = int(form.get("amount", left))
        if units > left:
            return error(400, "The amount is greater than the unrefunded amount.", code="amount_too_large")
        metadata = {field[9:-1]: value for field, value in form.items() if field.startswith("metadata[")}
        if crash:
            self.unfinished.append((name, units, metadata))
            return error(500, "Something went wrong.", type="api_error", headers={"Stripe-Should-Retry": "false"})
        return Reply(200, self.add_refund(name, units, metadata))
