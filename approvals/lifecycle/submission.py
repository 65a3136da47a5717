from dataclasses import asdict, dataclass, field
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import IntegrityError, transaction
from django.utils import timezone

from approvals import attachments
from approvals.assessment.assess import assess
from approvals.errors import Invalid, NotAllowed
from approvals.kinds.base import Payload
from approvals.lifecycle import queries
from approvals.lifecycle.arrival import apply_ruling
from approvals.lifecycle.invalidation import outdating_at_the_end
from approvals.lifecycle.pending_cap import check_pending_cap
from approvals.lifecycle.supplements import supplement
from approvals.lifecycle.withdraw_and_expire import withdraw_as_orphan
from approvals.lifecycle.write import announce
from approvals.models import Kind, Proposal, State
from approvals.search_text import with_words
from approvals.tenant_config import TenantConfig
from formats.ids import id_key
from tenants.audit.audit_log import digest
from tenants.models import Principal


class KeyReused(Invalid):
    pass


@dataclass(frozen=True)
class Submission:
    payload: Payload
    rationale: str = ""
    evidence: list[dict[str, str]] = field(default_factory=list)
    attachments: list[UUID] = field(default_factory=list)
    conversation: list[dict[str, Any]] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)
    expires_in: int | None = None
    after: UUID | None = None
    idempotency_key: str = ""
    key_may_recur: bool = False  # With another body, the same key then makes another proposal.
    traceparent: str = ""


def submit(proposer: Principal, config: TenantConfig, kind: Kind, submission: Submission) -> tuple[Proposal, bool]:
    """The proposal, and whether it is new."""
    if proposer.is_suspended:
        raise NotAllowed("An admin has suspended this agent. It can read its proposals, but make no new ones.")
    try:
        return _submit(_draft(proposer, kind, submission), config, submission)
    except KeyReused:
        if not submission.key_may_recur:
            raise
    proposal = _draft(proposer, kind, submission)
    proposal.idempotency_key = (
        f"{submission.idempotency_key[:150]}#{digest([submission.idempotency_key, proposal.request_digest])}"
    )
    return _submit(proposal, config, submission)


def _submit(proposal: Proposal, config: TenantConfig, submission: Submission) -> tuple[Proposal, bool]:
    try:
        with transaction.atomic(), outdating_at_the_end():
            queries.lock_subject_and_customer(proposal)
            earlier = _repeat_of(proposal)
            if earlier and proposal.idempotency_key:  # The body is the same, and its files may have been erased since.
                return earlier, False
            predecessor = None if earlier else _predecessor(proposal)  # Proposals are locked before files.
            proposal.attachments = attachments.entries_of(proposal.proposer_id, submission.attachments)
            if earlier:
                supplement(earlier, proposal)
                return earlier, False
            check_pending_cap(proposal.proposer, config.tenant.config_version)
            _store(proposal, config, predecessor)
    except IntegrityError:
        # The same key arrived at the same moment for another subject, and so under another lock.
        if earlier := _repeat_of(proposal):
            return earlier, False
        raise
    return proposal, True


def _draft(proposer: Principal, kind: Kind, submission: Submission) -> Proposal:
    try:
        payload = kind.validated(submission.payload)
    except Invalid as error:
        raise error.under("payload") from error
    extras: list[Any] = [submission.rationale, submission.evidence, submission.metadata, submission.expires_in]
    if submission.attachments or submission.conversation:  # Without them, the digest is as earlier versions stored it.
        extras += [[*map(str, submission.attachments)], submission.conversation]
    keys = kind.shape.keys(payload)
    return Proposal(
        tenant_id=kind.tenant_id,
        kind=kind,
        family=kind.family,
        proposer=proposer,
        payload=payload,
        rationale=submission.rationale,
        evidence=submission.evidence,
        conversation=submission.conversation,
        metadata=submission.metadata,
        after_id=submission.after,
        traceparent=submission.traceparent,
        trace_id=submission.traceparent[3:35],
        idempotency_key=submission.idempotency_key,
        request_digest=digest([kind.name, payload, str(submission.after), *extras]),
        repeat_digest=digest([kind.name, payload]),
        lifetime=timedelta(seconds=min(submission.expires_in or kind.expires_in, kind.expires_in)),
        subject_key=id_key(keys.subject),
        customer_key=id_key(keys.customer),
        proposed_minor=keys.amount_minor,
        search_text=with_words("", payload, submission.rationale),
        **asdict(keys),
    )


def _with_equal_payload(new: Proposal) -> Proposal | None:
    """Of an edited or revised proposal the agent sees up to three payloads, and may send any of them again."""

    def digests(row: Proposal) -> set[str]:
        return {row.repeat_digest, *(digest([new.kind.name, each]) for each in (row.payload, row.original_payload))}

    near = [row for row in queries.possible_repeats(new) if row.kind_id == new.kind_id]
    equal = [row for row in near if new.repeat_digest in digests(row)]
    return min(equal, key=lambda row: row.created_at, default=None)


def _repeat_of(new: Proposal) -> Proposal | None:
    if not new.idempotency_key:
        return _with_equal_payload(new)
    earlier = queries.with_same_idempotency_key(new)
    if earlier and earlier.request_digest != new.request_digest:
        raise KeyReused([("Idempotency-Key", f"It was used for another body, which became proposal {earlier.pk}.")])
    return earlier


def _predecessor(new: Proposal) -> Proposal | None:
    if new.after_id is None:
        return None
    # Locked, so that it cannot settle without seeing this one.
    earlier = Proposal.objects.select_for_update(no_key=True).filter(pk=new.after_id, proposer=new.proposer_id).first()
    if earlier is None:
        raise Invalid([("after", "You have no proposal with this id.")])
    return earlier


def _store(proposal: Proposal, config: TenantConfig, earlier: Proposal | None) -> None:
    proposal.created_at = timezone.now()  # Under the lock, so that "older" means "committed earlier".
    proposal.expires_at = proposal.created_at + proposal.lifetime
    assessment = assess(proposal, config, entering=True, may_be_automatic=True)
    vars(proposal).update(assessment.values)
    proposal.awaits_ruling = bool(config.checks_awaited(proposal))
    queries.insert(proposal)
    attachments.attach(proposal, proposal.attachments)
    announce(proposal, "submitted", None, actor=proposal.proposer, data={"payload_digest": digest(proposal.payload)})
    if earlier and earlier.is_settled and earlier.state != State.EXECUTED and not assessment.ruling.rejected_by:
        withdraw_as_orphan(proposal)
    else:
        apply_ruling(proposal, config, assessment)
