"""What an agent can be offered: the tools of its connections, and Mehet's own. None of them checks authority."""

import asyncio
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypeVar
from uuid import UUID, uuid4

from django.utils.functional import cached_property
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from agents.gateway.schemas import BrokenSchema, ToolSchema, without_header_marks, without_null
from agents.models import Agent, Span
from agents.traces.context import Parent
from agents.waiting import LONGEST_WAIT
from approvals import lifecycle
from approvals.case import Answer as AnswerToQuestion
from approvals.case import Case
from approvals.errors import Invalid
from approvals.kinds.base import inlined
from approvals.kinds.tool_call import TOOL_CALL
from approvals.models import Kind, Proposal
from approvals.schemas import represent
from approvals.tenant_config import TenantConfig, current_config
from connectors.base import Call
from connectors.outcomes import Ambiguous, CallError, Done, Refused
from connectors.tool_results import Definition, Result, error_result, result_of, text_of
from tenants.audit.audit_log import digest
from tenants.configuration import reconfiguring
from tenants.models import Connection, Tool

M = TypeVar("M", bound=BaseModel)

KEY = {
    "type": "string",
    "minLength": 1,
    "maxLength": 255,
    "description": "Calls with the same key give the same proposal. Use the id of your tool call.",
}
RATIONALE = {"type": "string", "maxLength": 20_000, "description": "Why, in your own words, for the supervisor."}
CASE = {name: without_null(schema) for name, schema in inlined(Case.model_json_schema())["properties"].items()}
# Checking more on the event loop would hold up other requests. uniqueItems compares every pair of items.
SMALL_LENGTH, SMALL_PARTS = 5000, 40
AWAITS_A_PERSON = (
    "Nothing happens until a person approves. The answer is a proposal, at once: follow it with get_proposal."
)


def _parsed(model: type[M], arguments: dict[str, Any]) -> M:
    try:
        return model.model_validate(arguments)
    except ValidationError as error:
        raise Invalid.of(error) from error


def is_small(value: Any) -> bool:
    text = str(value)
    return len(text) <= SMALL_LENGTH and text.count(",") < SMALL_PARTS


@dataclass(frozen=True)
class Request:
    agent: Agent
    config: TenantConfig
    arguments: dict[str, Any]
    context: Parent
    key: str = ""
    conversation: list[dict[str, Any]] = field(default_factory=list)  # A hosted run's own.


@dataclass(frozen=True)
class Answer:
    result: Result
    status: Span.Status = Span.Status.OK
    code: str = ""
    note: str = ""
    proposal: Proposal | None = None

    @classmethod
    def refusal(cls, code: str, sentence: str, note: str = "") -> Self:
        return cls(error_result(sentence), Span.Status.REFUSED, code, note)

    @classmethod
    def error(cls, code: str, sentence: str, note: str = "") -> Self:
        return cls(error_result(sentence), Span.Status.ERROR, code, note)

    @classmethod
    def of(cls, proposal: Proposal, config: TenantConfig) -> Self:
        return cls(result_of(represent(proposal, config).model_dump(mode="json")), proposal=proposal)

    @property
    def output(self) -> Any:
        """The result as a model or a trace should have it."""
        return self.result.get("structuredContent") or text_of(self.result)


class Offer(ABC):
    name: str

    @property
    @abstractmethod
    def definition(self) -> Definition: ...

    @abstractmethod
    def check(self, arguments: dict[str, Any]) -> None:
        """Raises Invalid."""


class Local(Offer):
    """One that Mehet answers from its own database."""

    @abstractmethod
    def answer(self, request: Request) -> Answer: ...


class Propose(Local):
    def __init__(self, kind: Kind) -> None:
        self.kind, self.name, self.schema = kind, f"propose_{kind.name}", kind.json_schema()
        # A field of the payload keeps its name, and the extra argument of that name is then not offered.
        extras = {"rationale": RATIONALE, "idempotency_key": KEY} | CASE
        self.extras = {name: schema for name, schema in extras.items() if name not in self.schema["properties"]}

    @property
    def definition(self) -> Definition:
        about = self.schema.get("description") or f"{self.kind.shape.label}."
        schema = {name: value for name, value in self.schema.items() if name not in ("title", "description")}
        schema["properties"] = schema["properties"] | self.extras
        return {"description": f"Propose: {about} {AWAITS_A_PERSON}", "inputSchema": without_header_marks(schema)}

    def _split(self, arguments: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        extras = {name: arguments[name] for name in self.extras if arguments.get(name) not in (None, "")}
        return {name: value for name, value in arguments.items() if name not in self.extras}, extras

    def check(self, arguments: dict[str, Any]) -> None:
        payload, extras = self._split(arguments)
        self.kind.validated(payload)
        ToolSchema({"properties": self.extras}).check({name: extras[name] for name in extras.keys() - CASE.keys()})
        self._case(extras)

    def _case(self, extras: dict[str, Any]) -> Case:
        return _parsed(Case, {name: extras[name] for name in extras.keys() & CASE.keys()})

    def answer(self, request: Request) -> Answer:
        payload, extras = self._split(request.arguments)
        key, rationale = request.key or extras.get("idempotency_key", ""), extras.get("rationale", "")
        case = self._case(extras).as_stored()
        case["conversation"] = request.conversation or case["conversation"]
        submission = lifecycle.Submission(
            payload, rationale, idempotency_key=key, traceparent=str(request.context), **case
        )
        return Answer.of(lifecycle.submit(request.agent, request.config, self.kind, submission)[0], request.config)


class ProposalQuery(BaseModel):
    model_config = ConfigDict(extra="forbid", title="get_proposal")

    id: UUID = Field(description="The proposal's id.")
    wait: float | None = Field(
        None, ge=0, le=LONGEST_WAIT, description="Seconds to wait for an outcome. Keep it below your own time-out."
    )
    until: Literal["outcome", "question"] | None = Field(
        None, description="A supervisor's open question ends the wait too, unless this is outcome."
    )


class GetProposal(Local):
    name = "get_proposal"

    @property
    def definition(self) -> Definition:
        return {
            "description": "One of your proposals as it stands now. Only the state executed means that it happened.",
            "inputSchema": ProposalQuery.model_json_schema(),
            "annotations": {"readOnlyHint": True},
        }

    def check(self, arguments: dict[str, Any]) -> None:
        _parsed(ProposalQuery, arguments)

    def answer(self, request: Request) -> Answer:
        query = ProposalQuery.model_validate(request.arguments)
        proposal = Proposal.objects.filter(pk=query.id, proposer=request.agent.pk).first()
        if proposal is None:
            return Answer.refusal("not_found", "You have no proposal with this id.")
        return Answer.of(proposal, request.config)


class AnswerTo(AnswerToQuestion):
    id: UUID = Field(description="The proposal's id.")


class AnswerQuestion(Local):
    name = "answer_question"

    @property
    def definition(self) -> Definition:
        schema = inlined(AnswerTo.model_json_schema())
        schema["properties"] = {name: without_null(each) for name, each in schema["properties"].items()}
        about = "Answers a supervisor's open question, which is the last of a pending proposal's questions."
        return {"description": f"{about} Then follow the proposal with get_proposal.", "inputSchema": schema}

    def check(self, arguments: dict[str, Any]) -> None:
        _parsed(AnswerTo, arguments)

    def answer(self, request: Request) -> Answer:
        given = _parsed(AnswerTo, request.arguments)
        try:
            return Answer.of(lifecycle.answer(request.agent, request.config, given.id, given), request.config)
        except Proposal.DoesNotExist:
            return Answer.refusal("not_found", "You have no proposal with this id.")


class ConnectionTool(Offer):
    def __init__(self, tool: Tool) -> None:
        self.tool, self.name = tool, str(tool)

    @property
    def connection(self) -> Connection:
        return self.tool.connection

    @cached_property
    def input_schema(self) -> ToolSchema:
        return ToolSchema(self.tool.accepted["inputSchema"])

    def check(self, arguments: dict[str, Any]) -> None:
        self.input_schema.check(arguments)

    def _described(self, *kept: str) -> Definition:
        accepted = self.tool.accepted
        schema = without_header_marks(accepted["inputSchema"]) | {"type": "object"}
        return {name: accepted[name] for name in ("title", *kept) if name in accepted} | {"inputSchema": schema}


class Held(ConnectionTool, Local):
    @property
    def definition(self) -> Definition:
        description = f"{self.tool.accepted.get('description', '')}\n\n{AWAITS_A_PERSON}".strip()
        return self._described() | {"description": description, "annotations": {"readOnlyHint": False}}

    def _kind(self, config: TenantConfig) -> tuple[Kind, TenantConfig]:
        for kind in config.kinds.values():
            if kind.is_tool_call and kind.connection_id == self.connection.pk:
                return kind, config
        with reconfiguring(config.tenant.pk):
            Kind.objects.get_or_create(
                tenant=config.tenant, name=TOOL_CALL, connection=self.connection, is_active=False
            )
        return self._kind(current_config(config.tenant.pk))

    def answer(self, request: Request) -> Answer:
        kind, config = self._kind(request.config)
        payload = {"connection": self.connection.name, "tool": self.tool.name, "arguments": request.arguments}
        submission = lifecycle.Submission(
            payload, conversation=request.conversation, idempotency_key=request.key, traceparent=str(request.context)
        )
        return Answer.of(lifecycle.submit(request.agent, config, kind, submission)[0], config)


class Relayed(ConnectionTool):
    """A read, or a write that needs nobody's approval."""

    def __init__(self, tool: Tool, *, is_read: bool) -> None:
        super().__init__(tool)
        self.is_read = is_read

    @property
    def definition(self) -> Definition:
        return self._described("description", "outputSchema") | {"annotations": {"readOnlyHint": self.is_read}}

    @cached_property
    def output_schema(self) -> ToolSchema | None:
        return ToolSchema(self.tool.accepted["outputSchema"]) if "outputSchema" in self.tool.accepted else None

    async def forward(self, request: Request) -> Answer:
        # Some models give every tool call the same id, so the key also covers what is written.
        write = digest([request.key or uuid4().hex, self.name, request.arguments])[:32]
        key = "" if self.is_read else f"agent-{request.agent.pk}-{write}"
        call = Call(key=key, tool=self.tool.name, arguments=request.arguments, traceparent=str(request.context))
        answer = await self.relay(call)
        return await self.relay(call) if self.is_read and answer.code == "bad_output" else answer

    async def relay(self, call: Call) -> Answer:
        outcome = await self.connection.connector.relay(call)
        if not isinstance(outcome, Done):
            return self._answer_to_error(outcome)
        if outcome.result.get("isError"):
            return Answer(outcome.result, Span.Status.ERROR, "tool_error")
        try:
            await self._check_output(outcome.result.get("structuredContent"))
        except (Invalid, BrokenSchema) as error:
            advice = "Go on without it." if self.is_read else "The action was carried out, so do not repeat it."
            return Answer.error("bad_output", f"The answer of {self.name} broke its schema. {advice}", str(error))
        return Answer(outcome.result)

    async def _check_output(self, content: Any) -> None:
        if self.output_schema and not is_small(content):
            await asyncio.to_thread(self.output_schema.check, content)
        elif self.output_schema:
            self.output_schema.check(content)

    def _answer_to_error(self, call_error: CallError) -> Answer:
        """The agent hears what to do. Addresses and the like go only into the note."""
        if isinstance(call_error, Refused) or call_error.code == "bad_arguments":
            sentence = call_error.message
        elif isinstance(call_error, Ambiguous) and not self.is_read:
            sentence = f"{self.name} gave no clear answer, and may have acted. Do not repeat it: tell a person."
        else:
            sentence = f"{self.name} is not available at the moment, and nothing was changed. Try again later."
        return Answer.error(call_error.code, sentence, call_error.message)
