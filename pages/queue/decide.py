"""The form posts by which people decide."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from approvals import lifecycle
from approvals.drills import running as drills
from approvals.editing import own_changes, typed_in
from approvals.errors import Conflict, Invalid, Refusal
from approvals.lifecycle.preconditions import require_supervisor
from approvals.lifecycle.queries import standing_approvals
from approvals.models import Proposal
from approvals.oversight.haste import look_start
from approvals.tenant_config import config_of
from pages.access import is_htmx, member_view
from pages.queue.address import queue_came_from
from pages.queue.drill_card import placed_drills
from pages.queue.proposal import show
from tenants.models import Member

ACTIONS = ("approve", "reject", "edit", "undo", "retry", "resolve", "dismiss", "recheck", "note", "pass", "ask")


def moment_of(milliseconds: str) -> datetime | None:
    return datetime.fromtimestamp(int(milliseconds) / 1000, UTC) if re.fullmatch("[0-9]{13}", milliseconds) else None


def _look_start(request: HttpRequest, member: Member) -> datetime | None:
    """Without JavaScript, all that is known is when the server drew the card."""
    seen_at, seen_for = moment_of(request.POST.get("_shown_at", "")), request.headers.get("Mehet-Seen-For", "")
    if re.fullmatch("[0-9]{1,9}", seen_for):
        seen_at = timezone.now() - timedelta(milliseconds=int(seen_for))
    return seen_at and look_start(member, seen_at)


def _version(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise Invalid([("version", _("Send the number of the version that you saw."))])
    return int(text)


def _act(action: str, member: Member, proposal_id: UUID, request: HttpRequest, typed: Mapping[str, str]) -> Proposal:
    require_supervisor(member)
    version = _version(request.POST.get("version", "").strip())
    shown_at = _look_start(request, member) if action in ("approve", "edit") else None
    reason = typed.get("reason", "")
    match action:
        case "reject":
            return lifecycle.reject(member, proposal_id, version=version, reason=reason)
        case "approve":
            return lifecycle.approve(member, proposal_id, version=version, shown_at=shown_at)
        case "edit":
            return lifecycle.edit(member, proposal_id, version=version, typed=typed, shown_at=shown_at)
        case "ask":
            return lifecycle.ask(member, proposal_id, version=version, question=typed.get("question", ""))
        case "note":
            return lifecycle.add_note(member, proposal_id, text=reason)
        case "pass":
            return lifecycle.pass_on(member, proposal_id, version=version, team=typed.get("team", ""), text=reason)
        case "resolve":
            outcome = typed.get("outcome", "")
            return lifecycle.resolve(member, proposal_id, version=version, outcome=outcome, reason=reason)
    plain = {
        "undo": lifecycle.undo,
        "retry": lifecycle.retry,
        "dismiss": lifecycle.dismiss,
        "recheck": lifecycle.recheck,
    }
    return plain[action](member, proposal_id, version=version)


def _why_only_saved(proposal: Proposal, member: Member) -> str:
    if any(approval.member_id == member.pk for approval in standing_approvals(proposal)):
        return ""
    if config_of(member.tenant).checks_awaited(proposal):
        return _("Saved, but not approved: the new terms have to be checked first. Approve once they are.")
    return _("Saved, but not approved: the new terms have a warning. Read it, and then approve.")


def _decide_drill(
    request: HttpRequest, member: Member, drill_id: UUID, action: str, typed: Mapping[str, str]
) -> HttpResponse:
    """A drill has a proposal's addresses, which would otherwise give it away."""
    drill, from_panel = get_object_or_404(placed_drills(member), pk=drill_id), "panel" in request.GET
    try:
        drills.decide(member, drill, config_of(member.tenant), action, typed)
    except Refusal as refusal:
        return show(request, member, drill, with_panel=from_panel, form=action, typed=typed, refusal=refusal)
    if is_htmx(request):
        return show(request, member, drill, with_panel=from_panel)
    return redirect("proposal", member.tenant.slug, drill.pk)


@require_POST
@member_view
def decide(request: HttpRequest, member: Member, proposal_id: UUID, action: str) -> HttpResponse:
    typed = typed_in(request.POST)
    from_panel = "panel" in request.GET
    try:
        proposal = _act(action, member, proposal_id, request, typed)
    except Proposal.DoesNotExist:
        return _decide_drill(request, member, proposal_id, action, typed)
    except Refusal as refusal:
        proposal = get_object_or_404(Proposal.objects.all(), pk=proposal_id)
        if action == "edit" and isinstance(refusal, Conflict):
            kind = config_of(member.tenant).kind_of(proposal)
            typed = own_changes(proposal, kind, _version(request.POST["version"].strip()), typed)
        return show(request, member, proposal, with_panel=from_panel, form=action, typed=typed, refusal=refusal)
    if action in ("approve", "edit", "reject"):
        drills.draw(member, config_of(member.tenant))
    only_saved = _why_only_saved(proposal, member) if action == "edit" else ""
    if is_htmx(request):
        return show(request, member, proposal, with_panel=from_panel or bool(only_saved), notice=only_saved)
    if only_saved:
        messages.warning(request, only_saved)
    if from_panel or only_saved:
        return redirect("proposal", member.tenant.slug, proposal.pk)
    if action in ("retry", "resolve", "dismiss"):
        return redirect("attention", member.tenant.slug)
    return redirect(queue_came_from(request, member))
