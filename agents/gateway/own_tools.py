"""Mehet's own tools: proposing, reading a proposal, and answering a question."""

from typing import Any, Literal, TypeVar
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from agents.gateway.offers import AWAITS_A_PERSON, Answer, Local, Request, require_fit
from agents.gateway.schemas import for_providers, without_null
from agents.waiting import LONGEST_WAIT
from approvals import lifecycle
from approvals.case import Answer as AnswerToQuestion
from approvals.case import Case
from approvals.errors import Invalid
from approvals.kinds.base import inlined
from approvals.models import Kind, Proposal
from connectors.tool_results import Definition
from formats.json_schema import Validator

M = TypeVar("M", bound=BaseModel)

KEY = {
    "type": "string",
    "minLength": 1,
    "maxLength": 255,
    "description": "Calls with the same key and arguments give the same proposal. Use the id of your tool call.",
}
RATIONALE = {"type": "string", "maxLength": 20_000, "description": "Why, in your own words, for the supervisor."}
OWN_ID = "Give the id of a proposal that one of your calls has returned. It is not the id of an order or a customer."
PLAIN_EXTRAS = Validator({"properties": {"rationale": RATIONALE, "idempotency_key": KEY}})
CASE = {name: without_null(schema) for name, schema in inlined(Case.model_json_schema())["properties"].items()}


def _parsed(model: type[M], arguments: dict[str, Any]) -> M:
    try:
        return model.model_validate(arguments)
    except ValidationError as error:
        raise Invalid.of(error) from error


class Propose(Local):
    def __init__(self, kind: Kind) -> None:
        self.kind, self.name, self.schema = kind, f"propose_{kind.name}", kind.json_schema()
        # A field of the payload keeps its name, and the extra argument of that name is then not offered.
        extras = {"rationale": RATIONALE, "idempotency_key": KEY} | CASE
        self.extras = {name: schema for name, schema in extras.items() if name not in self.schema["properties"]}

    @property
    def definition(self) -> Definition:
        about = self.schema.get("description") or f"{self.kind.shape.label}."
        # A model that lacks an order's id would propose the example's.
        schema = {
            name: value for name, value in self.schema.items() if name not in ("title", "description", "examples")
        }
        schema["properties"] = schema["properties"] | self.extras
        return {"description": f"Propose: {about} {AWAITS_A_PERSON}", "inputSchema": for_providers(schema)}

    def _split(self, arguments: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        extras = {name: arguments[name] for name in self.extras if arguments.get(name) not in (None, "")}
        return {name: value for name, value in arguments.items() if name not in self.extras}, extras

    def check(self, arguments: dict[str, Any]) -> None:
        payload, extras = self._split(arguments)
        self.kind.validated(payload)
        require_fit(PLAIN_EXTRAS, extras)
        self._case(extras)

    def _case(self, extras: dict[str, Any]) -> Case:
        return _parsed(Case, {name: extras[name] for name in extras.keys() & CASE.keys()})

    def answer(self, request: Request) -> Answer:
        payload, extras = self._split(request.arguments)
        key, rationale = request.key or extras.get("idempotency_key", ""), extras.get("rationale", "")
        case = self._case(extras).as_stored()
        case["conversation"] = request.conversation or case["conversation"]
        submission = lifecycle.Submission(
            payload,
            rationale,
            idempotency_key=key,
            key_may_recur=request.key_may_recur,
            traceparent=str(request.context),
            **case,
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
        try:
            _parsed(ProposalQuery, arguments)
        except Invalid as error:
            raise Invalid((path, OWN_ID if path == "id" else cause) for path, cause in error.errors) from error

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
