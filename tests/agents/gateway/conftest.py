from contextlib import ExitStack

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal

from agents.gateway.server import Gateway
from agents.models import Span
from tests.support import gateway
from tests.support.documents import key_of
from tests.support.gateway import reconfigure_crm
from tests.support.plain_mcp import PlainMcp


class Reading:
    """An agent that calls /mcp in this process."""

    def __init__(self, gate, loop, http):
        self.gate, self.loop, self.http, self.trace = gate, loop, http, gateway.new_trace()

    def post(self, name="crm__find", arguments=None, revision=gateway.REVISION):
        params = {"name": name, "arguments": {"id": "C-1"} if arguments is None else arguments}
        request = gateway.request(key_of(self.gate.slug), "tools/call", params, revision, self.trace)
        return self.loop.call(lambda: self.http.post("/mcp", **request))

    def code(self, *call):
        assert self.post(*call).status_code == 200
        return Span.objects.latest("pk").code


@pytest.fixture
def new_reading(committing, new_gate):
    """The agent has made three reads, so every cache on their way is filled."""
    served = Gateway()
    http = httpx2.AsyncClient(transport=httpx2.ASGITransport(served), base_url="http://localhost")

    def build(**of_bot):
        reading = Reading(new_gate(**of_bot), loop, http)
        scopes.enter_context(reading.gate.scope())
        assert [reading.code() for _ in range(3)] == [""] * 3
        return reading

    with start_blocking_portal() as loop, loop.wrap_async_context_manager(served.running()), ExitStack() as scopes:
        yield build


@pytest.fixture
def reading(new_reading):
    return new_reading()


@pytest.fixture
def plain(gate):
    with PlainMcp().serving() as server:
        reconfigure_crm(gate, url=server.url)
        yield server
