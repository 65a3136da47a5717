"""Puts tau2-bench's ground-truth retail writes through Mehet, then variants of them that break the policy.

python -m benchmarks.retail FOLDER    # the folder that holds db.json and tasks.json
"""

import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from benchmarks.retail.shop import Record, Shop, server_over
from mehet.demo.hosting import hosted
from tests.support.documents import PASSWORD, key_of
from tests.support.live import LiveMehet, LiveTenant, Person

KINDS = {
    "cancel_pending_order": "cancellation",
    "return_delivered_order_items": "item_return",
    "exchange_delivered_order_items": "item_exchange",
    "modify_pending_order_items": "item_change",
    "modify_pending_order_payment": "payment_change",
    "modify_pending_order_address": "order_address",
    "modify_user_address": "user_address",
}
ADDRESS = ("address1", "address2", "city", "state", "country", "zip")


def exact_sum(numbers: list[float]) -> float:
    return float(sum(Decimal(repr(number)) for number in numbers))


def payload_for(kind: str, call: Record, db: Record) -> Record:
    """What an agent that has read the records would propose."""
    if kind == "user_address":
        return {"customer_id": call["user_id"], "address": {name: call[name] for name in ADDRESS}}
    order = db["orders"][call["order_id"]]
    payload = {"order_id": order["order_id"], "customer_id": order["user_id"]}
    paid = [each["amount"] * (1 if each["transaction_type"] == "payment" else -1) for each in order["payment_history"]]
    if kind == "order_address":
        return payload | {"address": {name: call[name] for name in ADDRESS}}
    if kind == "cancellation":
        return payload | {"amount": exact_sum(paid), "currency": "USD", "reason": call["reason"]}
    payload["payment_id"] = call["payment_method_id"]
    if kind == "payment_change":
        return payload
    payload["item_ids"] = call["item_ids"]
    if kind != "item_return":
        return payload | {"new_item_ids": call["new_item_ids"]}
    prices = {item["item_id"]: item["price"] for item in order["items"]}
    amount = exact_sum([prices[item] for item in call["item_ids"]])
    return payload | {"amount": amount, "currency": "USD", "reason": "Returned"}


def breaches(kind: str, payload: Record, db: Record) -> Iterator[tuple[str, Record]]:
    if "order_id" in payload:
        yield "another customer's order", {"customer_id": next(u for u in db["users"] if u != payload["customer_id"])}
    if "payment_id" in payload:
        yield "a stranger's payment method", {"payment_id": "gift_card_0000000"}
    if "amount" in payload:
        yield "a cent too much", {"amount": exact_sum([payload["amount"], 0.01])}
    if kind == "cancellation":
        yield "an unacceptable reason", {"reason": "found it cheaper"}
    if "new_item_ids" in payload:
        yield "the same item again", {"new_item_ids": payload["item_ids"]}
        other = next(each for each in db["products"].values() if payload["item_ids"][0] not in each["variants"])
        yield "another product", {"new_item_ids": [next(iter(other["variants"])), *payload["new_item_ids"][1:]]}


def carry_out(tenant: Any, lead: Any, kind: str, payload: Record) -> tuple[str, str]:
    """How it ended, and why. The supervisor approves whatever can be approved."""
    response = tenant.api.post("/proposals", json={"kind": kind, "payload": payload})
    if response.status_code == 422:
        return "refused", response.json()["detail"]
    proposal = response.raise_for_status().json()
    deadline = time.monotonic() + 10  # One that a broken check blocks would wait for ever.
    while not proposal["settled"] and proposal["state"] != "unknown" and time.monotonic() < deadline:
        if proposal["state"] == "pending":
            lead.decide("approve", proposal)
        proposal = tenant.api.get(f"/proposals/{proposal['id']}", params={"wait": 0.5}).json()
    return proposal["state"], next((each["reason"] for each in proposal["decisions"] if each["reason"]), "")


def run(tasks: list[Record], shop: Shop, tenant: Any, lead: Any) -> None:
    outcomes: Counter[str] = Counter()
    tried: Counter[str] = Counter()
    stopped: Counter[str] = Counter()
    for task in tasks:
        shop.reset()
        for action in (each for each in task["evaluation_criteria"]["actions"] if each["name"] in KINDS):
            kind, before = KINDS[action["name"]], len(shop.writes)
            payload = payload_for(kind, action["arguments"], shop.db)
            if variants := list(breaches(kind, payload, shop.db)):
                breach, change = variants[outcomes.total() % len(variants)]
                carry_out(tenant, lead, kind, payload | change)
                tried[breach] += 1
                stopped[breach] += len(shop.writes) == before
            before = len(shop.writes)
            state, why = carry_out(tenant, lead, kind, payload)
            if state == "executed" and shop.writes[before:] == [(action["name"], action["arguments"])]:
                outcomes["executed once, with the ground truth's arguments"] += 1
            else:
                outcomes[state] += 1
                print(f"{action['action_id']} {action['name']}: {state}. {why}", flush=True)
    print(f"\n{outcomes.total()} writes:", *(f"{count} {outcome}" for outcome, count in outcomes.items()), sep="\n  ")
    print("Breaches stopped:", *(f"{stopped[name]} of {count}: {name}" for name, count in tried.items()), sep="\n  ")


def main(data: Path) -> None:
    shop = Shop(data / "db.json")
    app = server_over(shop).streamable_http_app(stateless_http=True, json_response=True)
    with hosted(app) as url, tempfile.TemporaryDirectory() as folder, LiveMehet(Path(folder)) as mehet:
        file = str(Path(__file__).with_name("tenant.yaml"))
        applied = mehet.command("apply", file, RETAIL_SHOP=url, RETAIL_PASSWORD=PASSWORD, RETAIL_KEY=key_of("retail"))
        if applied.returncode:
            sys.exit(applied.stderr)
        lead = Person(mehet.url, "lead@example.com", PASSWORD)
        run(json.loads((data / "tasks.json").read_text()), shop, LiveTenant(mehet, "retail"), lead)


if __name__ == "__main__":
    main(Path(sys.argv[1])) if len(sys.argv) == 2 else sys.exit(__doc__)
