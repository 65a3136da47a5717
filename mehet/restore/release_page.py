"""The admin's page on which what a restore has held is compared and released."""

from datetime import date, datetime
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods

from agents.hosted import after_restore as runs
from agents.models import HostedRun
from approvals import lifecycle
from approvals.models import Decision, Proposal, Verdict
from approvals.reconciliation import running
from approvals.tenant_config import current_config
from mehet.restore.comparing import Comparison, days_to_compare
from tenants.admin.scope import AdminRequest
from tenants.audit import audit_log
from tenants.configuration import reconfiguring
from tenants.models import AuditEvent, Tenant

PAGE = 200  # With as many runs, this stays below Django's limit on a form's fields.


def _held() -> tuple[QuerySet[Proposal], QuerySet[HostedRun]]:
    return Proposal.objects.filter(is_on_hold=True), HostedRun.objects.filter(is_on_hold=True)


class ReleaseForm(forms.Form):
    """It names what the page showed, and takes only what is still held in this tenant."""

    stale = gettext_lazy("This page was out of date, so nothing was released. Look at it again.")
    restore = forms.CharField()
    is_compared = forms.BooleanField()

    def __init__(self, request: AdminRequest) -> None:
        super().__init__(request.POST)
        self.tenant = request.tenant
        proposals, held_runs = _held()
        for name, rows in {
            "proposals": proposals,
            "carried_out": proposals,
            "runs": held_runs,
            "go_on": held_runs,
        }.items():
            self.fields[name] = forms.ModelMultipleChoiceField(rows, required=False)

    def clean_restore(self) -> None:
        if self.cleaned_data["restore"] != _restore_of(self.tenant):
            raise forms.ValidationError(self.stale)


def _restore_of(tenant: Tenant) -> str:
    return f"{tenant.pk} {tenant.restored_at and tenant.restored_at.isoformat()}"


def _last_known(tenant: Tenant) -> datetime | None:
    """The time of the copy's last event, which is the nearest that Mehet has to the time of the backup."""
    earlier = AuditEvent.objects.filter(at__lt=tenant.restored_at or timezone.now())
    return earlier.order_by("-pk").values_list("at", flat=True).first()


def _days(tenant: Tenant) -> tuple[date, date]:
    return days_to_compare(_held()[0], timezone.localdate(_last_known(tenant)))


def _compare(request: AdminRequest) -> None:
    if not request.tenant.restored_at or request.POST.get("restore") != _restore_of(request.tenant):
        messages.error(request, ReleaseForm.stale)
        return
    try:
        running.start(request.tenant, *_days(request.tenant), member=request.member, by=request.user.get_username())
    except running.AnotherIsRunning:
        messages.warning(request, _("Another comparison is still running. Try again when it has ended."))


def _release(request: AdminRequest, chosen: dict[str, Any]) -> None:
    config, by = current_config(request.tenant.pk), request.user.get_username()
    carried_out, go_on = set(chosen["carried_out"]), set(chosen["go_on"])
    for run in chosen["runs"]:
        runs.release(run.pk, may_go_on=run in go_on)
    # Those that were carried out come first, so that the others meet them as duplicates and in their totals.
    for proposal in sorted(chosen["proposals"], key=lambda each: each not in carried_out):
        lifecycle.release(config, proposal.pk, was_carried_out=proposal in carried_out, admin=request.member, by=by)
    with reconfiguring(request.tenant.pk):
        if not any(rows.exists() for rows in _held()):
            request.tenant.restored_at = None
            request.tenant.save(update_fields=["restored_at"])
            audit_log.record(
                request.tenant, "released", tenant_id=request.tenant.pk, actor=request.member, text={"by": by}
            )


@require_http_methods(["GET", "HEAD", "POST"])
def page(request: AdminRequest) -> HttpResponse:
    if not hasattr(request, "tenant"):
        raise PermissionDenied
    if request.method == "POST":
        if "compare" in request.POST:
            _compare(request)
        elif (form := ReleaseForm(request)).is_valid():
            _release(request, form.cleaned_data)
            messages.success(request, _("Released. What still waits needs its approvals afresh."))
        else:
            messages.error(request, form.stale)
        return redirect("restored")
    proposals, held_runs = _held()
    config = current_config(request.tenant.pk)
    approvals = Decision.objects.filter(proposal=OuterRef("pk"), verdict=Verdict.APPROVE)
    marked = proposals.annotate(was_approved=Exists(approvals)).select_related("connection")
    shown = marked.order_by("-was_approved", "-created_at")[:PAGE]
    comparison = Comparison(config, _days(request.tenant)[0])
    for proposal in shown:
        vars(proposal)["remark"] = comparison.remark_on(proposal)
    context = {
        "comparison": comparison,
        "title": _("After the restore"),
        "restore": _restore_of(request.tenant),
        "last_known": _last_known(request.tenant),
        "rows": [(proposal, config.line_of(proposal).sentence) for proposal in shown],
        "total": proposals.count(),
        "runs": held_runs.select_related("run", "agent").defer("history").order_by("pk")[:PAGE],
    }
    return TemplateResponse(request, "admin/restored.html", admin.site.each_context(request) | context)
