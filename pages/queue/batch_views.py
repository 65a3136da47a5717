"""The pages and form posts by which a supervisor decides several proposals together."""

from http import HTTPStatus
from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from approvals import lifecycle
from approvals.errors import Invalid, Refusal
from approvals.lifecycle.batches import BatchResult, Selection, require_batch_size
from approvals.lifecycle.preconditions import require_supervisor
from approvals.models import Decision, Verdict
from approvals.tenant_config import config_of
from pages.access import member_view
from pages.frame import frame
from pages.listings import Listing
from pages.queue.address import query_came_from, queue_address
from pages.queue.batch import Batch
from pages.queue.batch_review import Review, all_allowed, named, selection_in
from pages.queue.card import cards_of
from pages.queue.decide import moment_of
from tenants.models import Member


def _back(request: HttpRequest, member: Member) -> str:
    """The query of the queue to return to."""
    fields = request.POST if request.method == "POST" else request.GET
    return fields.get("back", query_came_from(request, member))


def _render(request: HttpRequest, member: Member, name: str, context: dict[str, Any], status: int) -> HttpResponse:
    back = _back(request, member)
    around = frame(member, config_of(member.tenant)) | {"back": back, "queue_address": queue_address(member, back)}
    return render(request, f"pages/queue/{name}.html", around | context, status=status)


def _refused(request: HttpRequest, member: Member, refusal: Refusal) -> HttpResponse:
    return _render(request, member, "batch", {"refusal": refusal}, refusal.status)


def _show_review(
    request: HttpRequest, member: Member, selection: Selection, verdict: str, refusal: Invalid | None = None
) -> HttpResponse:
    context = {
        "review": Review(selection, verdict, _back(request, member), member, config_of(member.tenant)),
        "errors": [cause for _field, cause in refusal.errors] if refusal else [],
        "reason": request.POST.get("reason", ""),
    }
    return _render(request, member, "batch_review", context, refusal.status if refusal else HTTPStatus.OK)


def _batch_context(member: Member, batch_id: UUID) -> dict[str, Any]:
    if not (decisions := list(Decision.objects.filter(batch=batch_id).select_related("proposal"))):
        return {}
    config = config_of(member.tenant)
    batch = Batch(decisions, member, config)
    return {"batch": batch, "cards": cards_of(batch.proposals, member, config)}


def _answer(request: HttpRequest, member: Member, result: BatchResult, *, was_undo: bool = False) -> HttpResponse:
    """What was left out is named in the answer itself, so that no line has to be kept in a session."""
    if not result.left_out:
        return redirect(queue_address(member, _back(request, member)))
    context = _batch_context(member, result.batch)
    status = HTTPStatus.OK if context and context["batch"].standing and not was_undo else HTTPStatus.CONFLICT
    context |= {"left_out": named(result.left_out, member, config_of(member.tenant)), "was_undo": was_undo}
    return _render(request, member, "batch", context, status)


@require_safe
@member_view
def review(request: HttpRequest, member: Member) -> HttpResponse:
    try:
        require_supervisor(member)
        if "allowed" in request.GET:
            listing = Listing.of("queue", member, config_of(member.tenant), QueryDict(_back(request, member)))
            selection = all_allowed(listing)
        elif selection := selection_in(request.GET.getlist("proposal")):
            require_batch_size(selection)
    except Refusal as refusal:
        return _refused(request, member, refusal)
    verdict = Verdict.REJECT if request.GET.get("verdict") == Verdict.REJECT else Verdict.APPROVE
    return _show_review(request, member, selection, verdict)


@require_POST
@member_view
def approve_many(request: HttpRequest, member: Member) -> HttpResponse:
    try:
        selection = selection_in(request.POST.getlist("proposal"))
        result = lifecycle.approve_many(member, selection, shown_at=moment_of(request.POST.get("_shown_at", "")))
    except Refusal as refusal:
        return _refused(request, member, refusal)
    return _answer(request, member, result)


@require_POST
@member_view
def reject_many(request: HttpRequest, member: Member) -> HttpResponse:
    try:
        selection = selection_in(request.POST.getlist("proposal"))
        result = lifecycle.reject_many(member, selection, reason=request.POST.get("reason", ""))
    except Refusal as refusal:
        if isinstance(refusal, Invalid) and "reason" in dict(refusal.errors):
            return _show_review(request, member, selection, Verdict.REJECT, refusal)
        return _refused(request, member, refusal)
    return _answer(request, member, result)


@require_POST
@member_view
def undo_many(request: HttpRequest, member: Member, batch_id: UUID) -> HttpResponse:
    if not Decision.objects.filter(batch=batch_id, member=member, verdict=Verdict.APPROVE).exists():
        raise Http404
    try:
        result = lifecycle.undo_many(member, batch_id)
    except Refusal as refusal:
        return _refused(request, member, refusal)
    return _answer(request, member, result, was_undo=True)


@require_safe
@member_view
def page(request: HttpRequest, member: Member, batch_id: UUID) -> HttpResponse:
    if not (context := _batch_context(member, batch_id)):
        raise Http404
    return _render(request, member, "batch", context, HTTPStatus.OK)
