from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from approvals.tenant_config import config_of
from pages.access import member_view
from pages.exports import files
from pages.exports.streaming import download
from pages.search import HistoryForm
from tenants.audit.exporting import exported
from tenants.models import Member

FORMATS: dict[str, Any] = {"csv": files.as_csv, "xlsx": files.as_xlsx, "jsonl": files.as_decisions}


@require_safe
@member_view
def history(request: HttpRequest, member: Member, ending: str) -> HttpResponseBase:
    config = config_of(member.tenant)
    form = HistoryForm(request.GET, config)
    proposals, causes = form.proposals(), [f"{field.label}: {error}" for field in form for error in field.errors]
    if ending == "xlsx" and proposals[files.MOST_IN_A_WORKBOOK :].exists():
        causes.append(
            _("A workbook takes %d proposals. Choose fewer days, or take the CSV.") % files.MOST_IN_A_WORKBOOK
        )
    if causes:
        return render(request, "pages/exports/no_export.html", {"causes": causes, "tenant": member.tenant}, status=400)
    pieces, name = FORMATS[ending](proposals, config), f"history-{timezone.localdate()}.{ending}"
    filters = {field: str(value) for field, value in form.cleaned_data.items() if value}
    return download(request, member.tenant, member, pieces, name, what="history", filters=filters)


@require_safe
@member_view
def audit(request: HttpRequest, member: Member) -> HttpResponseBase:
    if not (member.is_auditor or member.is_admin):  # It holds the configuration too.
        raise PermissionDenied
    name = f"audit-{timezone.localdate()}.jsonl"
    return download(request, member.tenant, member, exported(member.tenant), name, what="audit")
