"""Takes personal data out of a settled proposal. What the books need stays: amount, subject, dates and reference."""

from typing import Any
from uuid import UUID

from django.utils import timezone

from approvals.kinds import BUILT_IN
from approvals.lifecycle.change import change, keep_books
from approvals.lifecycle.locks import locked
from approvals.models import Decision, Kind, Proposal
from approvals.policy import Policy
from approvals.searching import with_words
from tenants.models import AuditText

ERASED = "[erased]"


def _blanked(value: Any) -> Any:
    """With its shape, so that its line can still be written."""
    if isinstance(value, dict):
        return {name: _blanked(item) for name, item in value.items()}
    return [_blanked(item) for item in value] if isinstance(value, list) else ERASED


def _impersonal(payload: dict[str, Any], kind: Kind) -> dict[str, Any]:
    kept = {kind.shape.amount_field, kind.fields.get("currency", "currency")}
    if kind.family in BUILT_IN:  # The subject of a tenant's own kind may be a name or an address.
        kept |= {kind.shape.subject_field, "effective_date"}
    if kind.is_tool_call:
        kept |= {"connection", "tool"}
    return {name: value if name in kept else _blanked(value) for name, value in payload.items()}


def can_erase(proposal: Proposal) -> bool:
    return proposal.is_settled and not proposal.needs_attention and not proposal.is_provisional


def erase(policy: Policy, proposal_id: UUID) -> bool:
    with locked(proposal_id) as proposal:
        if not can_erase(proposal):
            return False
        kind, original = policy.kind_of(proposal), proposal.original_payload
        subject = proposal.subject if kind.family in BUILT_IN else ""
        keep_books(
            proposal,
            dict.fromkeys(["rationale", "customer", "verified_name"], "")
            | dict.fromkeys(["call", "result", "look_at"])
            | {"evidence": [], "metadata": {}, "flags": [], "check_results": [], "subject": subject}
            | {"payload": _impersonal(proposal.payload, kind)}
            | {"original_payload": original and _impersonal(original, kind)}
            | {"error": proposal.error and proposal.error | {"message": ERASED}}
            | {"search_text": with_words("", subject, proposal.reference)},
        )
        Decision.objects.filter(proposal=proposal).update(line=ERASED, reason="")
        AuditText.objects.filter(event__object_type="proposal", event__object_id=str(proposal.pk)).delete()
        change(proposal, "erased", {"erased_at": timezone.now()})
    return True
