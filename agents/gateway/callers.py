"""Who is behind one request to /mcp."""

from django.http import HttpResponse
from starlette.datastructures import Headers

from agents import keys, throttle
from agents.api import problems
from agents.models import Agent
from approvals.refusals import TooMany
from tenants.outages import DATABASE_LOST

_good_last_time: set[str] = set()  # Digests of keys. Being here grants nothing.


class Caller:
    def __init__(self, headers: Headers) -> None:
        self.secret = keys.secret_in(headers.get("Authorization", ""))
        self.digest = keys.digest_of(self.secret)
        self.calls_a_tool = headers.get("Mcp-Method") == "tools/call"
        self.verdict: Agent | HttpResponse | None = None

    @property
    def can_wait(self) -> bool:
        """Whether the body may be read first, so that one thread both looks up the key and begins the call."""
        return self.calls_a_tool and self.digest in _good_last_time

    def admit(self) -> Agent | None:
        """Call it in a thread. It judges a request once."""
        if self.verdict is None:
            self.verdict = self._judged()
            (_good_last_time.add if isinstance(self.verdict, Agent) else _good_last_time.discard)(self.digest)
        return self.verdict if isinstance(self.verdict, Agent) else None

    def _judged(self) -> Agent | HttpResponse:
        try:
            if agent := keys.authenticate(self.secret):
                throttle.admit(agent)
                return agent
        except TooMany as error:
            return problems.of_refusal(error)
        except DATABASE_LOST:
            return problems.no_database()
        return problems.no_key()
