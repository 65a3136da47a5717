from contextlib import ExitStack
from datetime import UTC, datetime

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal

from agents.gateway.guard import Step
from agents.gateway.server import Gateway
from agents.models import Span
from tests.support import gateway
from tests.support.documents import key_of
from tests.support.live import until


class Reading:
    """An agent whose next read would take the shortcut. `ordinary` counts its calls that go the other way."""

    def __init__(self, gate, loop, http, lookout):
        self.gate, self.loop, self.http, self.trace = gate, loop, http, gateway.new_trace()
        self.lookout, self.ordinary, self.answered = lookout, 0, 0

    def post(self, name="crm__find", arguments=None, revision=gateway.REVISION):
        params = {"name": name, "arguments": {"id": "C-1"} if arguments is None else arguments}
        request = gateway.request(key_of(self.gate.slug), "tools/call", params, revision, self.trace)
        response = self.loop.call(lambda: self.http.post("/mcp", **request))
        self.answered += response.status_code == 200
        # On SQLite, a span that is being written would turn the next call away from the shortcut.
        until(lambda: Span.objects.filter(ended_at__isnull=False).count() == self.answered)
        return response

    def code(self, *call):
        assert self.post(*call).status_code == 200
        return Span.objects.latest("pk").code


@pytest.fixture
def new_reading(committing, new_gate, monkeypatch):
    monkeypatch.setattr("agents.gateway.access.FOR_A_READ", 600)
    monkeypatch.setattr("agents.gateway.lookout.EVERY_SECONDS", 600)
    monkeypatch.setattr("agents.gateway.server.SLOW_SECONDS", 600)
    monkeypatch.setattr("agents.keys.this_minute", lambda: 1)
    monkeypatch.setattr("django.utils.timezone.now", lambda: datetime(2031, 2, 1, 9, 30, tzinfo=UTC))
    served, begin = Gateway(), Step.begin
    http = httpx2.AsyncClient(transport=httpx2.ASGITransport(served), base_url="http://localhost")

    def build(**of_bot):
        reading = Reading(new_gate(**of_bot), loop, http, served.lookout)
        scopes.enter_context(reading.gate.scope())

        def counted(step):
            reading.ordinary += 1
            return begin(step)

        monkeypatch.setattr(Step, "begin", counted)
        # The first finds the tools, which changes the configuration, and the second finds them unchanged.
        assert ([reading.code() for _ in range(3)], reading.ordinary) == ([""] * 3, 2)
        reading.ordinary = 0
        return reading

    with start_blocking_portal() as loop, loop.wrap_async_context_manager(served.running()), ExitStack() as scopes:
        yield build


@pytest.fixture
def reading(new_reading):
    return new_reading()
