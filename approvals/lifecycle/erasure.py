"""Takes personal data out of a settled proposal. What the books need stays: amount, subject, dates and reference."""

from typing import Any, cast
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals import attachments
from approvals.actions.lookup_schedule import may_fail_late
from approvals.changes import Changes
from approvals.lifecycle.locks import locked
from approvals.lifecycle.write import change, update_without_event
from approvals.models import Decision, Kind, Proposal, SpotCheck, State
from approvals.search_text import with_words
from approvals.tenant_config import TenantConfig
from connectors.redaction import map_texts
from formats.mentions import ERASED, Mentions
from tenants.models import AuditText

PROSE = {"reason", "resolution", "reply"}
ASKED = {"text", "answer", "revision"}
REMARKS = (
    "rationale",
    "evidence",
    "metadata",
    "result",
    "error",
    "check_results",
    "facts",
    "search_text",
)


def _blanked(value: Any) -> Any:
    """With its shape, so that its line can still be written."""
    if isinstance(value, dict):
        return {name: _blanked(item) for name, item in value.items()}
    return [_blanked(item) for item in value] if isinstance(value, list) else ERASED


def _keeps_subject(kind: Kind) -> bool:
    """The subject of a tenant's own kind may be a name or an address."""
    return not (kind.is_own or kind.is_tool_call)


def _impersonal(payload: dict[str, Any], kind: Kind) -> dict[str, Any]:
    kept = {kind.shape.amount_field, kind.fields.get("currency", "currency")}
    if _keeps_subject(kind):
        kept |= {kind.shape.subject_field, "effective_date"}
    if kind.is_tool_call:
        kept |= {"connection", "tool"}
    return {name: value if name in kept else _blanked(value) for name, value in payload.items()}


def can_erase(proposal: Proposal, *, is_overdue: bool = False) -> bool:
    """Once it `is_overdue` for retention, nobody is still going to attend to it."""
    is_attended_to = is_overdue or not proposal.needs_attention
    return proposal.is_settled and is_attended_to and not (proposal.is_provisional or proposal.is_on_hold)


def erase(config: TenantConfig, proposal_id: UUID, *, is_overdue: bool = False) -> bool:
    with locked(proposal_id) as proposal:
        if not can_erase(proposal, is_overdue=is_overdue):
            return False
        kind, original = config.kind_of(proposal), proposal.original_payload
        subject = proposal.subject if _keeps_subject(kind) else ""
        # A refund can still come back, and the request by which Mehet asks holds only the payment and the amount.
        is_watched = proposal.look_at and may_fail_late(proposal, config)
        values: Changes = {
            "rationale": "",
            "customer": "",
            "customer_key": "",
            "verified_name": "",
            "result": None,
            "waived_flags": None,
            "evidence": [],
            "attachments": [],
            "conversation": [],
            "questions": [],
            "is_asked": False,
            "metadata": {},
            "flags": [],
            "check_results": [],
            "facts": {},
            "subject": subject,
            "subject_key": subject and proposal.subject_key,
            "payload": _impersonal(proposal.payload, kind),
            "original_payload": original and _impersonal(original, kind),
            "error": proposal.error and proposal.error | {"message": ERASED},
            "search_text": with_words("", subject, proposal.reference),
        }
        attachments.detach_all(proposal)
        update_without_event(proposal, values if is_watched else values | {"call": None, "poll": None, "look_at": None})
        Decision.objects.filter(proposal=proposal).update(line=ERASED, reason="")
        _texts_of(proposal).delete()
        SpotCheck.objects.filter(proposal=proposal, is_wrong=None).delete()  # Nothing is left to judge it by.
        SpotCheck.objects.filter(proposal=proposal).update(reason="")
        change(proposal, "erased", {"erased_at": timezone.now(), "needs_attention": False})
    return True


def _texts_of(proposal: Proposal) -> QuerySet[AuditText]:
    events = Q(event__object_type="proposal", event__object_id=str(proposal.pk))
    for check_id in SpotCheck.objects.filter(proposal=proposal).values_list("pk", flat=True):
        events |= Q(event__object_type="spotcheck", event__object_id=str(check_id))
    return AuditText.objects.filter(events)


def has_final_terms(proposal: Proposal) -> bool:
    """Whether the same terms can never be sent, or sent again under their key."""
    may_repeat = proposal.state == State.FAILED and proposal.sent_under_key and not proposal.refused_by_target
    return proposal.is_settled and not (may_repeat or proposal.is_on_hold)


def erase_mentions(proposal_id: UUID, mentions: Mentions) -> None:
    """For another customer's proposal. Of its terms only the prose changes, and only once they are final."""
    with locked(proposal_id) as proposal:
        names = [*REMARKS, *(["call", "poll"] if has_final_terms(proposal) else [])]
        values = {name: map_texts(getattr(proposal, name), mentions.erased, keys=False) for name in names}
        values["flags"] = [flag | {"message": mentions.erased(flag["message"])} for flag in proposal.flags]
        values["conversation"] = [each | {"text": mentions.erased(each["text"])} for each in proposal.conversation]
        values["attachments"] = [each | {"name": mentions.erased(each["name"])} for each in proposal.attachments]
        values["questions"] = [
            each | {name: map_texts(each[name], mentions.erased, keys=False) for name in ASKED & each.keys()}
            for each in proposal.questions
        ]
        for file in proposal.files.only("name", "tenant") if proposal.attachments else ():
            proposal.files.filter(pk=file.pk).update(name=mentions.erased(file.name))
        for column in ("payload", "original_payload") if has_final_terms(proposal) else ():
            if payload := getattr(proposal, column):
                values[column] = payload | {
                    name: map_texts(payload[name], mentions.erased) for name in PROSE & payload.keys()
                }
        update_without_event(proposal, cast(Changes, values))
        for decision in Decision.objects.filter(proposal=proposal):
            decision.line, decision.reason = mentions.erased(decision.line), mentions.erased(decision.reason)
            decision.save(update_fields=["line", "reason"])
        for check in SpotCheck.objects.filter(proposal=proposal):
            check.reason = mentions.erased(check.reason)
            check.save(update_fields=["reason"])
        # The chain vouches for each text as a whole, so one can go but not change.
        _texts_of(proposal).filter(pk__in=[text.pk for text in _texts_of(proposal) if mentions(text.content)]).delete()
        change(proposal, "redacted", {})
