"""Several decisions by one act. Each is made by the function for a single one, in a transaction of its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import NAMESPACE_OID, UUID, uuid5

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.errors import Invalid, Refusal
from approvals.lifecycle.approve_and_reject import approve, reject, undo
from approvals.lifecycle.preconditions import require_supervisor, written_reason
from approvals.models import WAITING, Decision, Proposal, State, Verdict
from tenants.models import Member

LARGEST_BATCH = 50

Selection = Mapping[UUID, int]  # The version that was shown, by the proposal's id.


@dataclass(frozen=True)
class BatchResult:
    batch: UUID
    left_out: dict[UUID, str]  # The reason, by the proposal's id.


def approve_many(member: Member, selection: Selection, *, shown_at: datetime | None = None) -> BatchResult:
    batch = _start(member, Verdict.APPROVE, selection)
    refused = _each(selection, lambda pk, version: approve(member, pk, version=version, shown_at=shown_at, batch=batch))
    if len(refused) < len(selection):
        _restart_undo_window(member, batch)
    return _result(member, batch, refused)


def reject_many(member: Member, selection: Selection, *, reason: str) -> BatchResult:
    batch = _start(member, Verdict.REJECT, selection)
    reason = written_reason(reason, if_missing=_("Pick or type a reason. The agent receives it."))
    refused = _each(selection, lambda pk, version: reject(member, pk, version=version, reason=reason, batch=batch))
    return _result(member, batch, refused)


def undo_many(member: Member, batch: UUID) -> BatchResult:
    """Takes back the approvals of the member's own batch."""
    require_supervisor(member)
    _restart_undo_window(member, batch)  # Otherwise the last could be sent while the first are being undone.
    approvals = _standing(member, batch).filter(verdict=Verdict.APPROVE)
    versions = dict(approvals.values_list("proposal_id", "version"))
    refused = _each(versions, lambda pk, version: undo(member, pk, version=version, batch=batch))
    # It is read again, since another request may have undone some meanwhile.
    left = approvals.filter(proposal__in=refused).values_list("proposal_id", "proposal__state")
    too_late = _("It is too late, because the proposal is %(state)s.")
    return BatchResult(
        batch,
        {
            pk: refused[pk] if state in WAITING else too_late % {"state": State(state).label.lower()}
            for pk, state in left
        },
    )


def require_batch_size(selection: Selection) -> None:
    if not 1 <= len(selection) <= LARGEST_BATCH:
        raise Invalid([("", _("Select between 1 and %d proposals.") % LARGEST_BATCH)])


def _start(member: Member, verdict: Verdict, selection: Selection) -> UUID:
    """The id follows from the request, so a form that is sent twice makes one batch, with one Undo."""
    require_supervisor(member)
    require_batch_size(selection)
    shown = sorted(f"{pk}:{version}" for pk, version in selection.items())
    return uuid5(NAMESPACE_OID, " ".join([str(member.pk), verdict, *shown]))


def _standing(member: Member, batch: UUID) -> QuerySet[Decision]:
    return Decision.objects.filter(batch=batch, member=member, voided=False)


def _result(member: Member, batch: UUID, refused: dict[UUID, str]) -> BatchResult:
    """A proposal that another sending of the same form has decided is in the batch, though it was refused here."""
    decided = set(_standing(member, batch).values_list("proposal_id", flat=True))
    return BatchResult(batch, {pk: why for pk, why in refused.items() if pk not in decided})


def _each(selection: Selection, act: Callable[[UUID, int], Proposal]) -> dict[UUID, str]:
    refused = {}
    for pk, version in selection.items():
        try:
            act(pk, version)
        except Proposal.DoesNotExist:
            refused[pk] = _("There is no such proposal.")
        except Refusal as refusal:
            refused[pk] = str(refusal)
    return refused


def _restart_undo_window(member: Member, batch: UUID) -> None:
    """Gives the whole batch one window, from now. It waits for no lock, so it can be no part of a deadlock."""
    if not member.tenant.undo_seconds:
        return
    ends_at = timezone.now() + timedelta(seconds=member.tenant.undo_seconds)
    waiting = Proposal.objects.filter(
        pk__in=_standing(member, batch).values("proposal_id"), state=State.APPROVED, run_at__lt=ends_at
    )
    with transaction.atomic():
        free = list(waiting.select_for_update(no_key=True, skip_locked=True).values_list("pk", flat=True))
        Proposal.objects.filter(pk__in=free).update(run_at=ends_at)
