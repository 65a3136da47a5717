"""Who is behind one request to /mcp."""

from functools import lru_cache

from django.http import HttpResponse
from starlette.requests import Request

from agents import keys, throttle
from agents.api import problems
from agents.gateway.access import Access
from agents.gateway.shortcut import Shortcut
from agents.models import Agent
from approvals.refusals import TooMany
from tenants.outages import DATABASE_LOST


@lru_cache(maxsize=1)
def _good_in(minute: int) -> dict[str, Access]:
    """The digests of keys that have called a tool, each with its access. Being here grants nothing.

    It starts afresh each minute, so that `admit` notes a key's use.
    """
    return {}


class Caller:
    def __init__(self, request: Request, shortcut: Shortcut) -> None:
        self.secret, self.shortcut = keys.secret_in(request.headers.get("Authorization", "")), shortcut
        self.digest = keys.digest_of(self.secret)
        # Older revisions name the method only in the body.
        self.may_call_a_tool = request.method == "POST" and request.headers.get("Mcp-Method") in (None, "tools/call")
        self.recent = _good_in(keys.this_minute())
        self.verdict: Agent | HttpResponse | None = None

    @property
    def can_wait(self) -> bool:
        """Whether the body may be read first, so that the key is looked up as the call is begun."""
        return self.may_call_a_tool and self.digest in self.recent

    @property
    def last_access(self) -> Access | None:
        """For a request that is still to be judged."""
        return self.recent.get(self.digest) if self.verdict is None else None

    def remember(self, access: Access) -> None:
        self.recent[self.digest] = access

    def admit(self) -> Agent | None:
        """Call it in a thread. It judges a request once."""
        if self.verdict is None:
            self.verdict = self._judged()
        if isinstance(self.verdict, Agent):
            return self.verdict
        self.recent.pop(self.digest, None)
        return None

    async def admit_and_reserve(self, agent: Agent, trace_id: str) -> int | None:
        """The run's id, if the key is still that of `agent` and has a step left. Otherwise nothing is decided."""
        try:
            throttle.admit(agent)
        except TooMany:
            return None
        if run_id := await self.shortcut.reserve(agent, self.digest, trace_id):
            self.verdict = agent
        else:
            throttle.take_back(agent)
        return run_id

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
