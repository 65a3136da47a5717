from http import HTTPStatus
from typing import Annotated, Literal, TypeVar
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, ValidationError

from agents import waiting
from agents.access.grants import granted_kinds
from agents.api import filters, parsing
from agents.api.answers import answers, as_json
from agents.api.auth import AgentRequest, in_agents_tenant
from agents.api.long_poll import HeldResponse
from agents.api.schemas import (
    KindList,
    KindOut,
    PreviewOut,
    ProposalIn,
    ProposalPage,
    body_documentation,
    submission_documentation,
)
from agents.models import Agent
from agents.traces.context import Parent
from approvals import lifecycle
from approvals.case import Answer
from approvals.errors import Invalid, NotAllowed
from approvals.kinds import BUILT_IN
from approvals.kinds.base import inlined
from approvals.models import Kind, Proposal, State
from approvals.schemas import ProposalOut, represent
from approvals.tenant_config import TenantConfig, config_of

router = Router(tags=["Proposals"])

Body = TypeVar("Body", bound=BaseModel)


def _body_of(request: AgentRequest, model: type[Body]) -> Body:
    try:
        return model.model_validate(parsing.json_body(request))
    except ValidationError as error:
        raise Invalid.of(error) from error


def _own(agent: Agent) -> QuerySet[Proposal]:
    return Proposal.objects.filter(proposer=agent.pk)


def _kind_named(name: str, agent: Agent, config: TenantConfig) -> Kind:
    granted = granted_kinds(agent, config)
    if name in granted:
        return granted[name]
    allowed = f"This agent may propose: {', '.join(granted) or 'nothing yet'}."
    if name in BUILT_IN or any(kind.name == name for kind in config.kinds.values()):
        raise NotAllowed(f"The kind {name} is not granted. {allowed}")
    raise Invalid([("kind", f"There is no such kind. {allowed}")])


@router.post(
    "/proposals",
    summary="Submit a proposal",
    response=answers({201: ProposalOut, 200: ProposalOut}, 400, 403, 409, 413, 422),
    openapi_extra=submission_documentation(),
)
@in_agents_tenant
def submit_proposal(request: AgentRequest) -> HttpResponse:
    """Answers 201 for a new proposal, and 200 for a repeat of an earlier one."""
    body = _body_of(request, ProposalIn)
    submission = lifecycle.Submission(
        payload=body.payload,
        rationale=body.rationale or "",
        **body.as_stored(),
        metadata=body.metadata or {},
        expires_in=body.expires_in,
        after=body.after,
        idempotency_key=parsing.idempotency_key(request),
        traceparent=str(Parent.read(request.headers.get("traceparent")) or ""),
    )
    agent, config = request.auth, config_of(request.auth.tenant)
    proposal, is_new = lifecycle.submit(agent, config, _kind_named(body.kind, agent, config), submission)
    response = as_json(represent(proposal, config), HTTPStatus.CREATED if is_new else HTTPStatus.OK)
    response["Location"] = f"{request.path}/{proposal.pk}"
    return response


@router.post(
    "/proposals/preview",
    summary="Validate a proposal and see its line",
    response=answers({200: PreviewOut}, 400, 403, 413, 422),
    openapi_extra={"requestBody": submission_documentation()["requestBody"]},
)
@in_agents_tenant
def preview_proposal(request: AgentRequest) -> HttpResponse:
    """Takes the body of a submission, and stores nothing. No rule or check runs, so an agent cannot probe them."""
    body = _body_of(request, ProposalIn)
    kind = _kind_named(body.kind, request.auth, config_of(request.auth.tenant))
    try:
        payload = kind.validated(body.payload)
    except Invalid as error:
        raise error.under("payload") from error
    return as_json(PreviewOut(kind=kind.name, line=str(kind.shape.line(payload)), payload=payload))


@router.get("/proposals", summary="List your proposals", response=answers({200: ProposalPage}, 422))
@in_agents_tenant
def list_proposals(
    request: AgentRequest,
    state: Annotated[str, Query(description=f"One of: {', '.join(State.values)}.")] = "",
    subject: Annotated[str | None, Query(description="The id of an order, a contract or another subject.")] = None,
    customer: Annotated[str | None, Query(description="A customer's id.")] = None,
    kind: Annotated[str | None, Query(description="A kind's name.")] = None,
    cursor: Annotated[str, Query(description="The next_cursor of the page before. It keeps the filters.")] = "",
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> HttpResponse:
    """Newest first. Ids match whatever their case, their type of dash or a leading #. An unknown parameter is 422."""
    config = config_of(request.auth.tenant)
    page, next_cursor = filters.page_of(request.auth, request.GET, limit, config)
    return as_json(ProposalPage(items=[represent(proposal, config) for proposal in page], next_cursor=next_cursor))


@router.get("/proposals/{uuid:id}", summary="Read or await a proposal", response=answers({200: ProposalOut}, 404, 422))
@in_agents_tenant
def get_proposal(
    request: AgentRequest,
    id: UUID,
    wait: Annotated[float, Query(ge=0, le=waiting.LONGEST_WAIT, description="Seconds to wait for an outcome.")] = 0,
    until: Annotated[
        Literal["outcome", "question"], Query(description="With question, an open one ends the wait too.")
    ] = "outcome",
) -> HttpResponse:
    """With `wait`, the answer is held until the proposal is settled or unknown, or the time is up."""
    changed = waiting.watch(id) if wait else None
    proposal = _own(request.auth).get(pk=id)
    body = represent(proposal, config_of(request.auth.tenant))
    if changed is None or proposal.has_outcome or (until == "question" and proposal.has_open_question):
        return as_json(body)
    return HeldResponse(body.model_dump_json(), changed=changed, seconds=wait)


@router.post(
    "/proposals/{uuid:id}/withdraw", summary="Withdraw a proposal", response=answers({200: ProposalOut}, 404, 409)
)
@in_agents_tenant
def withdraw_proposal(request: AgentRequest, id: UUID) -> HttpResponse:
    """Only while it is pending."""
    return as_json(represent(lifecycle.withdraw(request.auth, id), config_of(request.auth.tenant)))


@router.post(
    "/proposals/{uuid:id}/answer",
    summary="Answer a supervisor's question",
    response=answers({200: ProposalOut}, 400, 403, 404, 409, 413, 422),
    openapi_extra=body_documentation("application/json", inlined(Answer.model_json_schema())),
)
@in_agents_tenant
def answer_question(request: AgentRequest, id: UUID) -> HttpResponse:
    """Only while the proposal is pending and has an open question."""
    given = _body_of(request, Answer)
    config = config_of(request.auth.tenant)
    return as_json(represent(lifecycle.answer(request.auth, config, id, given), config))


@router.get("/kinds", summary="List what you may propose", response=answers({200: KindList}), by_alias=True)
@in_agents_tenant
def list_kinds(request: AgentRequest) -> HttpResponse:
    kinds = granted_kinds(request.auth, config_of(request.auth.tenant)).values()
    items = [KindOut(name=k.name, json_schema=k.json_schema(), expires_in=k.expires_in) for k in kinds]
    return as_json(KindList(items=items))
