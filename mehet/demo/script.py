"""A plain script in the agent's place. It has no model, and reaches the back office through the gateway."""

import asyncio
import secrets
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError

from mehet.demo.cases import CASES
from mehet.demo.photo import cracked_hopper
from mehet.demo.records import Office

AT_THE_START = 9
MOST_WAITING = 12
PAUSE_SECONDS = 15
LOOK_SECONDS = 2
READS = {"order_id": "billing__get_order", "contract_id": "crm__get_contract", "complaint_id": "crm__get_complaint"}


def calls_for(office: Office, number: int, attachments: Sequence[str] = ()) -> list[tuple[str, dict[str, Any]]]:
    case, customers = CASES[number % len(CASES)], list(office.customers.values())
    customer = customers[number % len(customers)]
    with office.lock:
        kind, payload = case.open(office, number, customer)
    payload |= {"customer_id": customer.id, "customer_name": customer.name}
    talk = [{"from": ("customer", "agent")[turn % 2], "text": text} for turn, text in enumerate(case.talk)]
    extras = {"rationale": case.rationale, "conversation": talk, "attachments": [*attachments]}
    return [
        ("crm__find_customer", {"query": customer.email}),
        *((tool, {field: payload[field]}) for field, tool in READS.items() if field in payload),
        (f"propose_{kind}", payload | extras | {"idempotency_key": f"case-{number}"}),
    ]


async def _run(url: str, headers: dict[str, str], calls: list[tuple[str, dict[str, Any]]]) -> None:
    meta: Any = {"traceparent": f"00-{secrets.token_hex(16)}-{secrets.token_hex(8)}-01"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http)) as gateway,
    ):
        for tool, arguments in calls:
            await gateway.call_tool(tool, arguments, meta=meta)


def answer_to(proposal: dict[str, Any]) -> dict[str, Any]:
    """A script understands no question, so it says all that it knows."""
    case = next((case for case in CASES if case.rationale == proposal["rationale"]), None)
    if case is None or not case.answer:
        return {"text": "I am a script, and know only what my rationale says."}
    return {"text": case.answer, "payload": proposal["payload"] | case.revision}


def _answer_and_count(api: httpx2.Client) -> int:
    waiting = api.get("/proposals", params={"state": "pending", "limit": 200}).raise_for_status().json()["items"]
    for proposal in waiting:
        if proposal["questions"] and proposal["questions"][-1]["answer"] is None:
            api.post(f"/proposals/{proposal['id']}/answer", json=answer_to(proposal))  # Someone may have decided.
    return len(waiting)


def keep_proposing(office: Office, url: str, key: str, stop: threading.Event) -> None:
    headers, number, due_at = {"Authorization": f"Bearer {key}"}, 0, 0.0
    api = httpx2.Client(base_url=f"{url}/api/v1", headers=headers, timeout=60, trust_env=False)
    with api, suppress(httpx2.HTTPError, MCPError):  # The server stops first, or an admin takes the key away.
        while not stop.wait(0 if number < AT_THE_START else LOOK_SECONDS):
            if number >= AT_THE_START and (_answer_and_count(api) >= MOST_WAITING or time.monotonic() < due_at):
                continue
            photos = [("hopper.jpg", cracked_hopper())] if CASES[number % len(CASES)].has_photo else []
            ids = [api.post("/attachments", files={"file": each}).raise_for_status().json()["id"] for each in photos]
            asyncio.run(_run(url, headers, calls_for(office, number, ids)))
            number, due_at = number + 1, time.monotonic() + PAUSE_SECONDS
