"""A tenant whose agent reaches a fake CRM, and calls made in process."""

import secrets

from mcp import types

from agents.access import keys
from agents.gateway.access import access_of
from agents.gateway.tool_call import ToolCall
from agents.traces.context import Parent
from tests.support.documents import key_of, webhook

REVISION = "2026-07-28"
META = {types.PROTOCOL_VERSION_META_KEY: REVISION, types.CLIENT_CAPABILITIES_META_KEY: {}}
TOKEN = "the-token-of-the-crm"
GRANTS = {"reads": ["crm"], "writes": {"crm__add_note": "allow", "crm__delete": "approval"}}


def new_trace():
    return secrets.token_hex(16)


def agent(slug, name="bot", **more):
    return {"name": name, "key": key_of(slug, name), "kinds": ["refund"], **GRANTS, **more}


def sections(slug, crm_url, hook_url, **of_bot):
    crm = {"name": "crm", "type": "mcp", "url": crm_url, "token": TOKEN, "read_tools": ["find"], "timeout_seconds": 30}
    return {
        "connections": [webhook("payouts", hook_url), crm],
        "kinds": [
            {"name": "refund", "connection": "payouts"},
            {"name": "complaint_closure", "connection": "crm", "tool": "pay"},
        ],
        "agents": [agent(slug, **of_bot), agent(slug, "other-bot")],
    }


def reconfigure_crm(company, **changes):
    [crm] = [each for each in company.document["connections"] if each["name"] == "crm"]
    company.reconfigure(connections=[crm | changes])


def call(company, tool, arguments=None, trace=None, *, agent="bot", key=""):
    with company.scope():
        caller = keys.authenticate(key_of(company.slug, agent))
        parent = Parent(trace, "a" * 16) if trace else Parent.new_run()
        step = ToolCall(caller, tool, {"id": "C-1"} if arguments is None else arguments, parent, key)
        step.take()
        step.finish()
    return step.answer


def request(key, method, params, revision=REVISION, trace=None):
    """What a client of that revision posts to /mcp."""
    headers = {
        "Authorization": f"Bearer {key}",
        "Accept": "application/json, text/event-stream",
        "Mcp-Protocol-Version": revision,
        "traceparent": f"00-{trace or new_trace()}-{'a' * 16}-01",
    }
    if revision == REVISION:
        headers |= {"Mcp-Method": method, "Mcp-Name": params.get("name", "")}
        params = params | {"_meta": META}
    return {"headers": headers, "json": {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}}


def listed(company, agent="bot"):
    with company.scope():
        return access_of(keys.authenticate(key_of(company.slug, agent))).for_listing().definitions()


def run_of(company, trace, agent="bot"):
    response = company.api(agent).get(f"/api/v1/runs/{trace}")
    assert response.status_code == 200, response.content
    return response.json()
