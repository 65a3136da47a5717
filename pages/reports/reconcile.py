"""The pages on which a period's refunds are compared with the provider's. A worker does the reading."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods, require_safe
from django_htmx.http import HttpResponseClientRefresh

from approvals.models import Reconciliation, State
from approvals.reconciliation import records, running
from approvals.reconciliation.report import Difference, Finding, Report
from approvals.tenant_config import config_of
from formats import money
from pages.access import is_htmx, member_view
from pages.exports import differences
from pages.exports.streaming import download
from pages.frame import frame
from pages.search import DayField
from tenants.models import Member

MOST_SHOWN = 200  # Of each finding. The file has them all.
STATUSES = {
    "paid": gettext_lazy("Paid"),
    "pending": gettext_lazy("On its way"),
    "manual": gettext_lazy("To be paid by hand"),
    "stuck": gettext_lazy("Not paid yet"),
    "failed": gettext_lazy("Failed"),
}


class DaysForm(forms.Form):
    since = DayField(label=gettext_lazy("First day"))
    until = DayField(label=gettext_lazy("Last day"))

    def clean(self) -> None:
        for name, day in list(self.cleaned_data.items()):
            if not (day and records.FIRST_DAY <= day <= records.LAST_DAY):
                self.add_error(name, self.fields[name].error_messages["invalid"])
        if not self.errors and self.cleaned_data["until"] < self.cleaned_data["since"]:
            self.add_error("until", _("It is before the first day."))


def _require_access(member: Member) -> None:
    if not (member.is_admin or member.is_auditor):  # It shows refunds that never passed through Mehet.
        raise PermissionDenied


def _context(member: Member, form: DaysForm) -> dict[str, Any]:
    config = config_of(member.tenant)
    return frame(member, config) | {"tab": "reconcile", "form": form, "providers": records.providers_of(config)}


@require_http_methods(["GET", "HEAD", "POST"])
@member_view
def page(request: HttpRequest, member: Member) -> HttpResponse:
    _require_access(member)
    today = timezone.localdate()
    usual = {"since": str(today - timedelta(days=29)), "until": str(today)}
    form = DaysForm(request.POST if request.method == "POST" else None, initial=usual)
    if form.is_valid() and records.providers_of(config_of(member.tenant)):
        days = form.cleaned_data["since"], form.cleaned_data["until"]
        try:
            job = running.start(member.tenant, *days, member=member, by=member.handle)
        except running.AnotherIsRunning as refusal:
            job = refusal.running
            messages.warning(request, _("This comparison is still running. Start yours when it has ended."))
        return redirect("reconciliation", member.tenant.slug, job.pk)
    jobs = Reconciliation.objects.defer("reading").order_by("-pk")
    earlier = [(job, job.report and Report.model_validate(job.report)) for job in jobs]
    context = _context(member, form) | {"earlier": earlier}
    return render(request, "pages/reports/reconcile.html", context, status=422 if form.errors else 200)


def _row(difference: Difference) -> dict[str, Any]:
    ours = difference.proposal
    return {
        "difference": difference,
        "ours": ours and (money.display(ours.amount, ours.currency), State(ours.state).label),
        "theirs": [(refund, STATUSES[refund.status]) for refund in difference.refunds],
    }


def _findings(report: Report) -> dict[str, Any]:
    groups = {finding: [each for each in report.differences if each.finding == finding] for finding in Finding}
    return {
        "report": report,
        "groups": [(finding, len(found), [*map(_row, found[:MOST_SHOWN])]) for finding, found in groups.items()],
        "totals": [
            (currency, [money.display(each, currency) for each in (of.mehet, of.provider, of.provider - of.mehet)])
            for currency, of in sorted(report.totals.items())
        ],
    }


@require_safe
@member_view
def result(request: HttpRequest, member: Member, reconciliation_id: int) -> HttpResponse:
    _require_access(member)
    job = get_object_or_404(Reconciliation.objects.defer("reading"), pk=reconciliation_id)
    if is_htmx(request):  # The page asks whether the worker has finished.
        return HttpResponseClientRefresh() if job.report else HttpResponse(status=204)
    form = DaysForm(initial={"since": str(job.first_day), "until": str(job.last_day)})
    context = _context(member, form) | {"job": job}
    findings = _findings(Report.model_validate(job.report)) if job.report else {}
    return render(request, "pages/reports/reconciliation.html", context | findings)


@require_safe
@member_view
def as_csv(request: HttpRequest, member: Member, reconciliation_id: int) -> HttpResponseBase:
    _require_access(member)
    job = get_object_or_404(Reconciliation.objects.filter(due_at=None), pk=reconciliation_id)
    lines = differences.as_csv(Report.model_validate(job.report))
    name = f"differences-{job.first_day}-{job.last_day}.csv"
    return download(request, member.tenant, member, lines, name, what="differences")
