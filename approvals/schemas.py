"""A proposal as programs see it, in the API and in webhooks."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from django.conf import settings
from django.utils import translation
from pydantic import BaseModel, Field

from approvals.flags import distinct
from approvals.models import Decision, Proposal, State
from approvals.tenant_config import TenantConfig
from infra.db import sql


class Notice(BaseModel):
    code: str
    message: str


class DecisionOut(BaseModel):
    by: str = Field(description="An e-mail address, or a rule's name.")
    on_behalf_of: str | None
    verdict: Literal["approve", "reject"]
    reason: str | None
    version: int
    voided: bool = Field(description="An approval stops counting when the proposal gets a new version.")
    batch: UUID | None = Field(description="Shared by the decisions that a person made together.")
    via: Literal["slack"] | None = Field(description="Where it was made, if not on Mehet's own pages.")
    at: datetime


class AttachmentOut(BaseModel):
    id: UUID
    name: str
    content_type: str = Field(description="As Mehet judged it from the content.")
    size: int


class QuestionOut(BaseModel):
    id: int
    text: str
    by: str = Field(description="The supervisor's e-mail address.")
    at: datetime
    answer: str | None
    answered_at: datetime | None


class ProposalOut(BaseModel):
    id: UUID
    kind: str
    state: State
    settled: bool = Field(description="True when executed, failed, rejected, expired or withdrawn.")
    version: int
    sequence: int = Field(description="Rises with every change.")
    line: str = Field(description="The sentence on the supervisor's card.")
    payload: dict[str, Any]
    original_payload: dict[str, Any] | None = Field(description="Null unless a supervisor edited the payload.")
    rationale: str
    evidence: list[dict[str, str]]
    attachments: list[AttachmentOut]
    conversation: list[dict[str, str | None]]
    questions: list[QuestionOut] = Field(description="The last is open if it has no answer and the state is pending.")
    flags: list[Notice] = Field(description="The warnings on the card.")
    approvals_needed: int
    decisions: list[DecisionOut]
    result: Any = Field(description="The target's answer.")
    error: Notice | None = Field(
        description="Set when failed or unknown. When executed, it is a notice from the target."
    )
    after: UUID | None
    metadata: dict[str, Any]
    trace_id: str | None
    url: str = Field(description="The proposal's page, for people.")
    created_at: datetime
    expires_at: datetime
    not_before: datetime | None = Field(description="Set if it was approved ahead of its day, and waits for it.")


def decisions_of(proposal: Proposal, config: TenantConfig) -> list[DecisionOut]:
    # A proposal that has never changed has none, which spares each submission a query.
    decisions: Iterable[Decision] | None = getattr(proposal, "_prefetched_objects_cache", {}).get("decisions")
    if decisions is None:
        decisions = (
            sql.select(Decision, "proposal_id = %s", proposal.pk, after="ORDER BY id") if proposal.sequence > 1 else []
        )
    return [
        DecisionOut.model_validate(
            {
                "by": decision.by,
                "on_behalf_of": config.members[decision.on_behalf_of_id].handle if decision.on_behalf_of_id else None,
                "verdict": decision.verdict,
                "reason": decision.reason or None,
                "version": decision.version,
                "voided": decision.voided,
                "batch": decision.batch,
                "via": decision.via or None,
                "at": decision.at,
            }
        )
        for decision in decisions
    ]


def represent(proposal: Proposal, config: TenantConfig) -> ProposalOut:
    kind = config.kind_of(proposal)
    return ProposalOut(
        id=proposal.pk,
        kind=kind.name,
        state=State(proposal.state),
        settled=proposal.is_settled,
        version=proposal.version,
        sequence=proposal.sequence,
        line=str(config.line_of(proposal)),
        payload=proposal.payload,
        original_payload=proposal.original_payload,
        rationale=proposal.rationale,
        evidence=proposal.evidence,
        attachments=proposal.attachments,
        conversation=proposal.conversation,
        questions=proposal.questions,
        flags=distinct(proposal.flags),
        approvals_needed=proposal.approvals_needed,
        decisions=decisions_of(proposal, config),
        result=proposal.result,
        error=proposal.error,
        after=proposal.after_id,
        metadata=proposal.metadata,
        trace_id=proposal.trace_id or None,
        url=settings.BASE_URL + config.path_of(proposal),
        created_at=proposal.created_at,
        expires_at=proposal.expires_at,
        not_before=proposal.not_before,
    )


def in_english(proposal: Proposal, config: TenantConfig) -> dict[str, Any]:
    """For a program, whatever the language of the person whose click set it off."""
    with translation.override("en"):
        return represent(proposal, config).model_dump(mode="json")
