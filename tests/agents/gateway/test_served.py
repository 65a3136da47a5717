"""The gateway over HTTP, with the SDK's client."""

import asyncio
import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError

from tests.support import gateway
from tests.support.documents import PASSWORD, key_of, refund, tenant_file, unique
from tests.support.fake_mcp import structured
from tests.support.live import Person, until
from tests.support.targets import HttpTarget

MODES = pytest.mark.parametrize("mode", ["auto", "legacy"])


@pytest.fixture(scope="module")
def _tenant(live, _crm_server):
    slug = unique("served")
    with HttpTarget() as hook:
        tenant = live.apply(tenant_file(slug, hook.url, **gateway.sections(slug, _crm_server.url, hook.url)))
        tenant.hook, tenant.lead = hook, cache(lambda: Person(live.url, "lead@example.com", PASSWORD))
        tenant.mcp, tenant.auth = f"{live.url}/mcp", {"Authorization": f"Bearer {key_of(slug)}"}
        yield tenant


@pytest.fixture
def tenant(_tenant, crm):
    return _tenant


def use(tenant, work, mode="auto", **headers):
    async def connected():
        async with (
            httpx2.AsyncClient(headers=tenant.auth | headers, timeout=60, trust_env=False) as http,
            Client(streamable_http_client(tenant.mcp, http_client=http), mode=mode) as client,
        ):
            try:
                return await work(client)
            except MCPError as error:
                return error

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, connected()).result()


def call(tenant, name, arguments, mode="auto", meta=None, **headers):
    return use(tenant, lambda client: client.call_tool(name, arguments, meta=meta), mode, **headers)


@MODES
def test_both_revisions_list_and_call(tenant, mode):
    listing = use(tenant, lambda client: client.list_tools(), mode)
    assert {"crm__find", "propose_refund", "get_proposal"} < {tool.name for tool in listing.tools}
    assert call(tenant, "crm__find", {"id": "C-1"}, mode).structured_content == {"found": "C-1"}
    assert call(tenant, "crm__find", None, mode).is_error
    assert call(tenant, "crm__pay", {"id": "C-1"}, mode).code == -32602


def test_a_list_is_private_and_has_no_further_page(tenant):
    assert use(tenant, lambda client: client.list_tools()).cache_scope == "private"
    assert use(tenant, lambda client: client.list_tools(cursor="2")).code == -32602


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer " + "x" * 40}, 401),
        ({"Origin": "https://elsewhere.example"}, 403),
        ({"Host": "elsewhere.example"}, 421),
        ({}, 200),
    ],
)
def test_who_is_let_in(tenant, headers, status):
    headers = tenant.auth | {"Accept": "application/json, text/event-stream"} | headers
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    assert httpx2.post(tenant.mcp, json=body, headers=headers, trust_env=False, timeout=60).status_code == status


def test_bodies_past_the_limits_are_refused(tenant, live):
    def status(path, content, **headers):
        headers = tenant.auth | {"Content-Type": "application/json"} | headers
        return httpx2.post(live.url + path, content=content, headers=headers, trust_env=False, timeout=60).status_code

    assert status("/mcp", b" " * (2**20 + 1)) == 413
    assert [status("/v1/traces", b"{}".ljust(size)) for size in (2**26, 2**26 + 1)] == [200, 413]
    assert status("/v1/traces", gzip.compress(b" " * 2**27, 1), **{"Content-Encoding": "gzip"}) == 413


def test_meta_names_the_run_before_the_header_does(tenant, crm):
    in_meta, in_header = (f"00-{gateway.new_trace()}-{'b' * 16}-01" for _ in range(2))
    call(tenant, "crm__find", {"id": "1"}, meta={"traceparent": in_meta}, traceparent=in_header)
    call(tenant, "crm__find", {"id": "2"}, meta={"traceparent": "nonsense"}, traceparent=in_header)
    assert [each.traceparent[:35] for each in crm.calls] == [in_meta[:35], in_header[:35]]
    [span] = until(lambda: [s for s in tenant.api.get(f"/runs/{in_meta[3:35]}").json()["spans"] if s["ended_at"]])
    assert (span["parent_span_id"], span["span_id"]) == ("b" * 16, crm.calls[0].traceparent[36:52])
    assert (span["input"], span["output"]) == ('{"id": "1"}', '{"found": "1"}')


def test_get_proposal_waits_for_the_outcome_and_the_trace_reaches_the_target(tenant):
    proposal = call(tenant, "propose_refund", refund()["payload"]).structured_content
    assert call(tenant, "get_proposal", {"id": proposal["id"], "wait": 0.2}).structured_content["state"] == "pending"
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(call, tenant, "get_proposal", {"id": proposal["id"], "wait": 50})
        tenant.lead().decide("approve", proposal)
    assert waiting.result().structured_content["state"] == "executed"
    assert tenant.hook.deliveries(proposal)[0].headers["traceparent"][3:35] == proposal["trace_id"]


def test_a_held_write_takes_its_key_from_meta(tenant, crm):
    def held():
        return call(tenant, "crm__delete", {"id": "C-9"}, meta={"idempotency_key": "call-9"}).structured_content

    proposal = held()
    tenant.lead().decide("approve", proposal)
    tenant.reaches(proposal, "executed")
    assert (held()["id"], crm.called()) == (proposal["id"], ["delete"])


def test_a_write_whose_caller_hangs_up_is_still_recorded(tenant, crm):
    trace = gateway.new_trace()
    crm.released.clear()
    crm.script.append(structured({"found": "late"}))

    async def give_up(client):
        meta = {"traceparent": f"00-{trace}-{'b' * 16}-01"}
        task = asyncio.create_task(client.call_tool("crm__add_note", {"id": "1"}, meta=meta))
        await asyncio.to_thread(until, lambda: crm.calls)
        task.cancel()

    use(tenant, give_up)
    crm.released.set()
    assert until(lambda: tenant.api.get(f"/runs/{trace}").json()["spans"][0]["output"]) == '{"found": "late"}'


def test_a_slow_read_shows_on_its_runs_page_while_it_runs_and_ends_as_one_span(tenant, crm):
    trace = gateway.new_trace()
    crm.released.clear()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(call, tenant, "crm__find", {"id": "1"}, meta={"traceparent": f"00-{trace}-{'b' * 16}-01"})
        until(lambda: "crm__find" in tenant.lead().http.get(f"{tenant.url}runs/{trace}/").text)
        crm.released.set()
    [span] = until(lambda: (spans := tenant.api.get(f"/runs/{trace}").json()["spans"])[-1]["ended_at"] and spans)
    assert (span["input"], span["output"]) == ('{"id": "1"}', '{"found": "1"}')


@pytest.mark.parametrize("revision", [gateway.REVISION, "2025-11-25"])
@pytest.mark.parametrize(("number", "is_refused"), [("12.990", True), ("12.99", False)])
def test_a_json_number_is_judged_as_it_was_written(tenant, revision, number, is_refused):
    params = {"name": "propose_refund", "arguments": refund("N", currency="HUF")["payload"]}
    request = gateway.request(key_of(tenant.slug), "tools/call", params, revision)
    body, headers = (
        json.dumps(request["json"]).replace('"N"', number),
        request["headers"] | {"Content-Type": "application/json"},
    )
    answer = httpx2.post(tenant.mcp, content=body, headers=headers, trust_env=False).json()
    assert answer["result"].get("isError", False) == is_refused
