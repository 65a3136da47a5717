"""Every request to /mcp is authenticated and counted, whatever its method, revision and headers."""

import httpx2
import pytest

from tests.support import gateway
from tests.support.documents import key_of, tenant_file, unique
from tests.support.gateway import REVISION

WRITE = {"name": "crm__add_note", "arguments": {"id": "1"}}
AS_A_CALL = {"Mcp-Method": "tools/call", "Mcp-Name": WRITE["name"]}
HANDSHAKE = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bot", "version": "1"}}
REQUESTS = {
    "a write": ("tools/call", WRITE, REVISION),
    "a malformed call": ("tools/call", {"name": "crm__add_note", "arguments": 1}, REVISION),
    "a list under a call's header": ("tools/list", {}, REVISION),
    "an older write": ("tools/call", WRITE, "2025-11-25"),
    "an older list under a call's header": ("tools/list", {}, "2025-11-25"),
    "an older ping under a call's header": ("ping", {}, "2025-11-25"),
    "an older write with no such header": ("tools/call", WRITE, "2025-11-25", {}),
    "an older list": ("tools/list", {}, "2025-11-25", {}),
    "an older ping": ("ping", {}, "2025-11-25", {}),
    "an older handshake": ("initialize", HANDSHAKE, "2025-11-25", {}),
    "an older notification": ("notifications/initialized", {}, "2025-11-25", {}),
}


def post(live, key, method="tools/call", params=WRITE, revision=REVISION, headers=AS_A_CALL):
    request = gateway.request(key, method, params, revision)
    request["headers"] |= headers
    if method.startswith("notifications/"):
        del request["json"]["id"]
    return httpx2.post(f"{live.url}/mcp", **request, trust_env=False, timeout=60)


@pytest.fixture
def configure(live, crm, hook):
    slug = unique("callers")
    sections = gateway.sections(slug, crm.url, hook.url)

    def apply(*agents):
        live.apply(tenant_file(slug, hook.url, **sections | {"agents": [gateway.agent(slug, **a) for a in agents]}))

    return apply


def test_a_revoked_key_gets_nothing_from_its_very_next_request(live, crm, configure):
    keys = [key_of(unique("old")) for _ in REQUESTS]
    configure(*({"name": f"bot-{n}", "key": key} for n, key in enumerate(keys)))
    assert [post(live, key).json()["result"]["isError"] for key in keys] == [False] * len(keys)
    configure(*({"name": f"bot-{n}"} for n in range(len(keys))))
    answers = {name: post(live, key, *request) for key, (name, request) in zip(keys, REQUESTS.items(), strict=True)}
    seen = {name: (answer.status_code, answer.text) for name, answer in answers.items()}
    assert seen == dict.fromkeys(REQUESTS, (401, post(live, "x" * 40).text))
    assert len(crm.calls) == len(keys)


def test_each_call_counts_once_against_the_rate_limit(live, crm, configure):
    key = key_of(unique("hasty"))
    configure({"key": key, "limits": {"requests_per_minute": 3}})
    answers = [post(live, key) for _ in range(5)]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 429, 429]
    assert int(answers[3].headers["Retry-After"]) > 0
    assert len(crm.calls) == 3
