"""A supervisor's question to the agent, and its answer. Anyone may decide meanwhile."""

from typing import Any
from uuid import UUID

from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals import attachments
from approvals.case import Answer
from approvals.changes import Changes
from approvals.editing import revised_payload
from approvals.errors import Conflict, Invalid, NotAllowed
from approvals.kinds.base import Payload
from approvals.lifecycle.locks import locked
from approvals.lifecycle.preconditions import require_state, require_supervisor, written_reason
from approvals.lifecycle.reassessment import requeue
from approvals.lifecycle.supplements import joined
from approvals.lifecycle.write import change
from approvals.models import Proposal, State
from approvals.tenant_config import TenantConfig, config_of
from tenants.audit.audit_log import digest
from tenants.models import Member, Principal

MOST_QUESTIONS = 20

# Sent inside the transaction with `proposal`. A receiver raises Conflict if the agent cannot hear it.
asked = Signal()


def ask(member: Member, proposal_id: UUID, *, version: int, question: str) -> Proposal:
    config = config_of(member.tenant)
    with locked(proposal_id) as proposal:
        require_supervisor(member)
        require_state(proposal, config, version, State.PENDING)
        text = written_reason(question, if_missing=_("Pick or type a question."), field="question")
        if proposal.proposer_id not in config.answering:
            raise Conflict(_("This agent does not answer questions."))
        if proposal.is_asked:
            if proposal.questions[-1]["text"] == text:  # A second click, or a colleague who wonders the same.
                return proposal
            raise Conflict(_("It is waiting for the answer to another question. Ask yours after that."))
        if len(proposal.questions) >= MOST_QUESTIONS:
            raise Conflict(_("A proposal takes %d questions at most.") % MOST_QUESTIONS)
        entry = {"id": len(proposal.questions) + 1, "text": text, "member": member.pk, "by": member.handle}
        entry |= {"at": timezone.now().isoformat(), "answer": None, "answered_at": None}
        values: Changes = {"questions": [*proposal.questions, entry], "is_asked": True, "is_batchable": False}
        change(proposal, "asked", values, actor=member, text={"reason": text})
        asked.send(Proposal, proposal=proposal)
    return proposal


def answer(
    proposer: Principal, config: TenantConfig, proposal_id: UUID, given: Answer, *, trouble: str = ""
) -> Proposal:
    """A revised payload is a new version, and nobody's approval. `trouble` is a code for the panel."""
    with locked(proposal_id) as proposal:
        if proposal.proposer_id != proposer.pk:
            raise Proposal.DoesNotExist
        if proposer.is_suspended:
            raise NotAllowed("An admin has suspended this agent.")
        if proposal.state != State.PENDING or proposal.has_run_out:
            raise Conflict("The proposal is no longer pending, so it takes no answer.")
        if not proposal.is_asked or given.question not in (None, len(proposal.questions)):
            raise Conflict("That question is not open.")
        files = attachments.entries_of(proposer.pk, given.attachments or [])
        *earlier, entry = proposal.questions
        entry = entry | {"answer": given.text, "answered_at": timezone.now().isoformat()}
        entry |= {"trouble": trouble} if trouble else {}
        if given.payload is not None and given.version not in (None, proposal.version):
            raise Invalid([("version", "The proposal has changed since. Read it again before you revise it.")])
        entry["attachments"] = [file["id"] for file in files]
        values: Changes = {"is_asked": False, "attachments": joined("attachments", proposal.attachments, files)}
        text: dict[str, Any] = {"reason": given.text}
        if (payload := _revised(proposal, config, given.payload)) != proposal.payload:
            text |= (revision := {"before": proposal.payload, "after": payload})
            entry["revision"] = revision
            values |= _with_terms(proposal, config, payload)
        values["questions"] = [*earlier, entry]
        data = {"payload_digest": digest(payload), "revised": "revision" in entry}
        change(proposal, "answered", values, actor=proposer, data=data, text=text)
        attachments.attach(proposal, files)
    return proposal


def _revised(proposal: Proposal, config: TenantConfig, given: Payload | None) -> Payload:
    try:
        return (
            dict(proposal.payload)
            if given is None
            else revised_payload(config.kind_of(proposal), proposal.payload, given)
        )
    except Invalid as error:
        raise error.under("payload") from error


def _with_terms(proposal: Proposal, config: TenantConfig, payload: Payload) -> Changes:
    if proposal.sent_under_key or proposal.is_on_hold:
        raise Invalid([("payload", "These terms may have been acted on already, so they cannot change.")])
    keys = config.kind_of(proposal).shape.keys(payload)
    # They are the agent's own terms again, whatever a supervisor had edited.
    terms: Changes = {"payload": payload, "original_payload": None, "is_revised": True, "call": None, "facts": {}}
    terms |= {"amount_minor": keys.amount_minor, "proposed_minor": keys.amount_minor, "currency": keys.currency}
    assessment = requeue(proposal, config, terms)
    if assessment.obstacle:
        raise Invalid([("payload", f"These terms cannot be approved. {assessment.obstacle}")])
    return assessment.values
