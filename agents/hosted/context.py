from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from agents.hosted.journal import Failure, Journal, stopping
from agents.models import Agent, Span
from agents.models.hosted_definition import Definition, Team
from agents.traces.context import Parent
from agents.traces.recording import Recording


@dataclass(frozen=True)
class TurnContext:
    """Who is at work, where in the turn, and under which span."""

    journal: Journal
    team: Team
    name: str
    path: str
    parent: Parent
    result: list[Any] = field(default_factory=list)  # The span's output, once there is one.

    @property
    def definition(self) -> Definition:
        return self.definition_of(self.name)

    def definition_of(self, name: str) -> Definition:
        if name not in self.team:
            raise Failure("no_agent", f"{name} is no longer a hosted agent.")
        return self.team[name]

    def below(self, part: str, *, name: str = "") -> "TurnContext":
        return replace(self, path=f"{self.path}/{part}", name=name or self.name)

    def agent(self) -> Agent:
        return Agent.objects.select_related("tenant").get(pk=self.definition.agent_id)

    def agent_for_a_call(self) -> Agent:
        """Read afresh, so that a suspension or a withdrawn grant takes effect in the middle of a run."""
        agent = self.agent()
        if not agent.is_active:
            raise Failure("no_agent", f"An admin has switched {agent.name} off.")
        if agent.is_suspended or stopping.is_set():
            raise self.journal.held()
        return agent

    @asynccontextmanager
    async def span(self, kind: Span.Kind, name: str, given: Any) -> AsyncIterator["TurnContext"]:
        """One span however often the turn is played. It stays open while the run waits."""
        span_id = self.journal.id_of(self.path).hex[:16]

        def begin() -> Recording:
            recording = Recording(self.agent(), self.parent, kind, name, given, span_id)
            if stored := Span.objects.filter(run=self.journal.run.pk, span_id=span_id).first():
                recording.span = stored
            else:
                with self.journal.holding():
                    recording.begin(self.journal.run.pk)
            return recording

        recording = await self.journal.in_thread(begin)
        inside = replace(self, parent=recording.context, result=[])
        yield inside
        if recording.span.ended_at is None:
            await self.journal.in_thread(lambda: recording.finish(*inside.result))
