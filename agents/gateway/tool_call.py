"""Every tool call of every agent passes through `ToolCall`: authority, limits, arguments, the call, its span."""

import json
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from django.db import transaction
from django.utils import timezone

from agents.access import budgets
from agents.gateway import repeats
from agents.gateway.access import access_of
from agents.gateway.arguments import understood
from agents.gateway.connection_tools import ConnectionTool, Relayed
from agents.gateway.offers import Answer, Local, Offer, Request
from agents.gateway.own_tools import GetProposal
from agents.gateway.schemas import listed_name
from agents.gateway.sessions import RunSession
from agents.models import Agent, Run, Span
from agents.traces.context import Parent
from agents.traces.recording import Recording, label
from approvals.errors import Invalid, Refusal
from connectors.outcomes import CallError
from connectors.tool_results import SESSION_LOST
from formats.json_schema import BrokenSchema
from formats.json_values import faults
from infra import event_loops

UNKNOWN_TOOL = "unknown_tool"
STRIKES = 2
# Calls in flight in one process, so that a server that hangs cannot take every thread and socket.
MOST_FOR_A_CONNECTION = 64
MOST_FOR_A_TENANT = 128

_in_flight: Counter[tuple[str, int]] = Counter()
_counting = threading.Lock()


@contextmanager
def _take_slot(tenant_id: int, connection_id: int) -> Iterator[bool]:
    """Says whether there is room for one more call."""
    tenant, connection = ("tenant", tenant_id), ("connection", connection_id)
    with _counting:
        _in_flight.update([tenant, connection])
        has_room = _in_flight[tenant] <= MOST_FOR_A_TENANT and _in_flight[connection] <= MOST_FOR_A_CONNECTION
    try:
        yield has_room
    finally:
        with _counting:
            _in_flight.subtract([tenant, connection])


class ToolCall:
    """One call. `take` it with the agent's tenant in scope, pass its answer on, and `finish` it.

    A coroutine has a thread `begin` it instead, and awaits `relay` itself, so that no thread waits for the tool.
    """

    answer: Answer
    conversation: Sequence[dict[str, Any]] = ()  # A hosted run sets its own, for the proposals that it makes.
    key_may_recur = True
    _session: RunSession | None = None

    def __init__(
        self, agent: Agent, name: str, arguments: dict[str, Any], parent: Parent, key: str = "", batch: str = ""
    ) -> None:
        """Calls of one `batch` came in one answer of a model, which saw none of their refusals."""
        self.agent, self.name, self.arguments, self.key, self.batch = agent, name, arguments, key, batch
        self.recording = Recording(agent, parent, Span.Kind.TOOL, name, arguments)

    def take(self) -> Answer:
        answer = self.begin() or event_loops.wait_for(self.relay())
        if self.has_lost_its_session:
            return self.replace_session() or event_loops.wait_for(self.relay())
        return answer

    def begin(self) -> Answer | None:
        """The part that needs the database. If it has no answer, the call is admitted, and `relay` must follow."""
        self.access = access_of(self.agent)
        self.name = self.recording.name = self.access.name_behind(self.name)
        granted = self.access.granted.get(self.name)
        with ExitStack() as slot:
            if granted and not slot.enter_context(_take_slot(self.agent.tenant_id, granted[0].pk)):
                return self._end_with(self._turned_away("busy", self._too_busy))
            if answer := self._answer():
                return self._end_with(answer)
            self._slot = slot.pop_all()
        return None

    async def relay(self) -> Answer:
        with self._slot:
            return self._end_with(
                await self._admitted.forward(self._request, self._session.session if self._session else None)
            )

    @property
    def has_lost_its_session(self) -> bool:
        return self.answer.code == SESSION_LOST and bool(self._session and self._session.session)

    def replace_session(self) -> Answer | None:
        """If it has no answer, `relay` must follow again."""
        call_error = self._session.replace() if self._session else None
        return self._end_with(self._admitted.answer_to_error(call_error)) if call_error else None

    def _end_with(self, answer: Answer) -> Answer:
        self.answer, self.ended_at = answer, timezone.now()
        return answer

    def ask_again(self) -> Answer:
        """For get_proposal, whose caller waits."""
        return self._end_with(GetProposal().answer(self._request))

    def finish(self) -> None:
        answer = self.answer
        values = {"status": answer.status, "code": answer.code, "proposal_id": answer.proposal and answer.proposal.pk}
        note = answer.note
        if self.arguments is not self.recording.given:
            note = f"The arguments were understood as {json.dumps(self.arguments, ensure_ascii=False)}. {note}".strip()
        if answer.was_not_made and self.recording.span.write_key:
            repeats.release(self.recording.span)
        self.recording.finish(answer.output, note=note, ended_at=self.ended_at, **values)

    @property
    def _listed(self) -> str:
        return listed_name(self.name)

    @property
    def _too_busy(self) -> str:
        return f"Too many calls are waiting for {self._listed}. Nothing was changed. Try again in a few seconds."

    @property
    def _request(self) -> Request:
        return Request(
            self.access.agent,
            self.access.config,
            self.arguments,
            self.recording.context,
            self.key,
            [*self.conversation],
            self.key_may_recur,
        )

    def _answer(self) -> Answer | None:
        self.access, call_error = self.access.for_calling(self.name)
        offer = self.access.offers.get(self.name)
        self.recording.tool = self.name if offer else ""
        objection = self._objection(offer, call_error) or self._fault_in_arguments(offer)
        try:
            with transaction.atomic():
                tally = budgets.take_step(self.access.agent, self.recording.context.trace_id)
                objection = self._after_strikes(tally, objection)
                objection = objection or self._repeat(offer, tally.run_id)
                self.recording.begin(tally.run_id)
        except budgets.OverLimit as error:
            return self._turned_away(error.code, str(error))
        if objection:
            return objection
        if isinstance(offer, Relayed):
            self._admitted = offer
            return self._take_session(offer, tally.run_id)
        assert isinstance(offer, Local)  # noqa: S101  # No offer would have been an objection.
        try:
            return offer.answer(self._request)
        except Refusal as refusal:
            return Answer.refusal("refused", str(refusal))

    def _repeat(self, offer: Offer | None, run_id: int) -> Answer | None:
        """A hosted run's journal does the same for it."""
        if not (
            self.key_may_recur
            and isinstance(offer, Relayed)
            and (key := repeats.key_of(offer, self.key, self.arguments))
        ):
            return None
        if (answer := repeats.answer_to_repeat(self.agent, key, offer, run_id)) is None:
            self.recording.span.write_key = key
        return answer

    def _take_session(self, offer: Relayed, run_id: int) -> Answer | None:
        """A call that names no run is one of its own, and its session ends with it."""
        if not (self.recording.parent.span_id and offer.connection.connector.keeps_sessions):
            return None
        self._session = RunSession(self.agent, run_id, offer.connection, is_write=not offer.is_read)
        return offer.answer_to_error(call_error) if (call_error := self._session.take()) else None

    def _turned_away(self, code: str, sentence: str) -> Answer:
        """It is a span, but no step."""
        with transaction.atomic():
            self.recording.begin(budgets.add_to_run(self.agent, self.recording.context.trace_id).run_id)
        return Answer.refusal(code, sentence)

    def _objection(self, offer: Offer | None, call_error: CallError | None) -> Answer | None:
        agent = self.access.agent
        if agent.is_suspended and offer and not isinstance(offer, GetProposal):
            return Answer.refusal("agent_suspended", "An admin has suspended this agent. Stop.")
        if call_error and (offer is None or isinstance(offer, Relayed)):
            sentence = f"{self._listed} is not available at the moment, and nothing was changed. Try again later."
            return Answer.error(call_error.code, sentence, call_error.message)
        if offer is None:
            return Answer.refusal(UNKNOWN_TOOL, f"Unknown tool: {label(self.name)}. Use one from your list.")
        if isinstance(offer, ConnectionTool) and offer.tool.is_suspended:
            sentence = f"{self._listed} has changed, and is suspended until an admin accepts that. Go on without it."
            return Answer.refusal("tool_suspended", sentence)
        if self.access.is_paused(self.name):
            return Answer.refusal(
                "paused", f"An admin has paused {self._listed}. Nothing was changed. Try again later."
            )
        return None

    def _fault_in_arguments(self, offer: Offer | None) -> Answer | None:
        try:
            Invalid.raise_any(faults(self.arguments))
            if offer:
                self.arguments = understood(offer.validator, self.arguments)
                Invalid.raise_any(faults(self.arguments))
                offer.check(self.arguments)
        except Invalid as error:
            return Answer.refusal("bad_arguments", str(error))
        except BrokenSchema as error:
            return Answer.error("bad_schema", f"{self._listed} is out of order. Go on without it.", str(error))
        return None

    def _after_strikes(self, tally: budgets.Tally, objection: Answer | None) -> Answer | None:
        """The run's row is locked, so parallel calls are judged one after the other."""
        counted = f"{self.agent.pk} {self.name}" if self.batch else self.name
        before, last_batch = tally.strikes.get(counted, (0, ""))
        closed = f"{self._listed} is closed for the rest of this run, after bad arguments twice in a row."
        if before >= STRIKES:
            return Answer.refusal("tool_closed", closed)
        if objection and objection.code != "bad_arguments":
            return objection
        strikes = (before if before and self.batch and self.batch == last_batch else before + 1) if objection else 0
        if strikes != before:
            Run.objects.filter(pk=tally.run_id).update(strikes=tally.strikes | {counted: (strikes, self.batch)})
        if objection is None:
            return None
        if strikes >= STRIKES:
            return Answer.refusal("tool_closed", f"{objection.output} {closed}")
        return Answer.refusal("bad_arguments", f"{objection.output} Mend the arguments. You have one more try.")
