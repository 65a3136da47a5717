"""A drill's life: a decision brings it about, it gets a place in one member's queue, and that member decides it."""

from collections.abc import Mapping
from datetime import timedelta
from random import Random, SystemRandom

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.drills.inventing import invent
from approvals.editing import edited_payload
from approvals.errors import Conflict
from approvals.lifecycle.preconditions import require_supervisor, written_reason
from approvals.models import Drill, DrillResult, Proposal
from approvals.tenant_config import TenantConfig
from tenants.models import Member

DICE: Random = SystemRandom()
LIFETIME = timedelta(hours=8)  # One that nobody decides must not outstay the real cards around it.
AHEAD = timedelta(microseconds=1)


def draw(member: Member, config: TenantConfig) -> None:
    """For each card that the member decides alone."""
    one_in = config.tenant.drill_one_in
    if one_in and DICE.randrange(one_in) == 0 and (drill := invent(member, config, DICE)):
        Drill.objects.bulk_create([drill], ignore_conflicts=True)  # Another may still be waiting for its place.


def open_drills(member: Member, config: TenantConfig) -> list[Drill]:
    if not (config.tenant.drill_one_in and member.is_supervisor):
        return []
    is_current = Q(placed_at=None) | Q(placed_at__gt=timezone.now() - LIFETIME)
    return list(Drill.objects.filter(is_current, member=member, result=""))


def place(drill: Drill, before: Proposal) -> bool:
    """It takes the times of a real card. This fails if another of the member's pages has just placed it."""
    times = {"created_at": before.created_at - AHEAD, "due_at": before.due_at - AHEAD, "placed_at": timezone.now()}
    vars(drill).update(times)
    return bool(Drill.objects.filter(pk=drill.pk, placed_at=None).update(**times))


def decide(member: Member, drill: Drill, config: TenantConfig, action: str, typed: Mapping[str, str]) -> None:
    """What was typed is checked as for a real card, and is not stored. The first decision stands."""
    require_supervisor(member)
    if drill.result or action == "recheck":
        return
    result = _result_of(drill, action, typed)
    Drill.objects.filter(pk=drill.pk, result="").update(
        result=result, decided_at=timezone.now(), is_named=config.tenant.drills_show_names
    )
    drill.refresh_from_db()


def _result_of(drill: Drill, action: str, typed: Mapping[str, str]) -> DrillResult:
    match action:
        case "approve":
            return DrillResult.MISSED
        case "edit":
            edited, term = edited_payload(drill.kind, drill.payload, typed), drill.flaw["term"]
            return DrillResult.CAUGHT if edited.get(term) != drill.payload.get(term) else DrillResult.MISSED
        case "reject":
            written_reason(typed.get("reason", ""), if_missing=_("Pick or type a reason. The agent receives it."))
            return DrillResult.CAUGHT
        case "ask":
            return DrillResult.CAUGHT
        case "note" | "pass":
            return DrillResult.SET_ASIDE
    raise Conflict(_("That cannot be done, because the proposal is %(state)s.") % {"state": _("Pending").lower()})
