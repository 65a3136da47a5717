"""The admin's page on which a customer is looked up, and then exported or erased."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods
from unfold.widgets import UnfoldAdminTextareaWidget, UnfoldAdminTextInputWidget

from approvals import lifecycle
from approvals.lifecycle.erasure import has_final_terms
from approvals.tenant_config import current_config
from formats.folding import folded
from infra import once
from mehet import checkpoints
from mehet.privacy import erasure, exporting
from pages.exports.streaming import download
from tenants.admin.scope import AdminRequest


class CustomerForm(forms.Form):
    """It is always posted, so that no name ends up in a proxy's log or a browser's history."""

    tenant = forms.CharField(widget=forms.HiddenInput, required=False)
    customer = forms.CharField(
        label=gettext_lazy("Customer's id"),
        help_text=gettext_lazy("As agents give it in proposals."),
        max_length=100,
        widget=UnfoldAdminTextInputWidget({"autocomplete": "off"}),
    )
    also = forms.CharField(
        label=gettext_lazy("Also look for"),
        help_text=gettext_lazy("Their names, addresses and phone numbers, one per line."),
        required=False,
        max_length=2000,
        widget=UnfoldAdminTextareaWidget({"rows": 3}),
    )

    def clean_customer(self) -> str:
        if not folded(customer := str(self.cleaned_data["customer"])):
            raise forms.ValidationError(self.fields["customer"].error_messages["required"])
        return customer

    def clean_also(self) -> list[str]:
        return [line.strip() for line in self.cleaned_data["also"].splitlines() if folded(line)]

    def find(self) -> erasure.Found:
        return erasure.find(self.cleaned_data["customer"], self.cleaned_data["also"])


def _erase(request: AdminRequest, found: erasure.Found) -> None:
    count = erasure.erase(request.tenant, found, by=request.user.get_username(), actor=request.member)
    counts = {"proposals": count, "runs": len(found.runs)}
    messages.success(request, _("Erased. Proposals: %(proposals)d. Runs: %(runs)d.") % counts)
    if count < len(found.proposals):
        messages.warning(request, _("Some were opened again meanwhile, and stay. Look the customer up again."))
    for proposal in erasure.still_mentioning(found):
        if has_final_terms(proposal):
            messages.warning(request, _("In proposal %s, one of its own terms matches, and stays.") % proposal.pk)
        else:
            messages.warning(request, _("Proposal %s still mentions them. Erase again once it is over.") % proposal.pk)
    if not checkpoints.wipe_log():
        messages.warning(request, _("The database's log may still hold the data. Erase again in a few minutes."))


def _objection_to_erasing(request: AdminRequest, found: erasure.Found) -> str:
    if found.digest != request.POST.get("previewed") or found.busy:
        return _("Nothing was erased, because what Mehet holds has changed. This is how it stands now.")
    return "" if request.POST.get("is_meant") else _("Nothing was erased. Tick the box first.")


def _preview(request: AdminRequest, found: erasure.Found) -> dict[str, Any]:
    config = current_config(request.tenant.pk)
    proposals = sorted(found.proposals, key=lambda each: (lifecycle.can_erase(each), each.created_at))
    return {
        "found": found,
        "proposals": [(each, config.line_of(each).sentence, not lifecycle.can_erase(each)) for each in proposals],
        "others": [(each, config.line_of(each).sentence, False) for each in found.others],
    }


@require_http_methods(["GET", "HEAD", "POST"])
def page(request: AdminRequest) -> HttpResponseBase:
    if not hasattr(request, "tenant"):
        raise PermissionDenied
    form = CustomerForm(request.POST if request.method == "POST" else None, initial={"tenant": request.tenant.slug})
    context = {"title": _("Export or erase"), "form": form}
    if form.is_bound and request.POST.get("tenant") != request.tenant.slug:
        messages.error(request, _("You have switched to another tenant since opening this form. Open it again."))
        return redirect("customers")
    if form.is_valid():
        if "erase" in request.POST and not once.note_sent(request):
            messages.info(request, _("That form was sent twice, and counts once. Look the customer up again."))
            return redirect("customers")
        found = form.find()
        if "export" in request.POST:
            pieces = exporting.exported(found, current_config(request.tenant.pk))
            name, filters = f"customer-{timezone.localdate()}.zip", {"customer": form.cleaned_data["customer"]}
            return download(request, request.tenant, request.member, pieces, name, what="customer", filters=filters)
        if "erase" in request.POST:
            if not (objection := _objection_to_erasing(request, found)):
                _erase(request, found)
                return redirect("customers")
            messages.error(request, objection)
        context |= _preview(request, found)
    return TemplateResponse(request, "admin/customers.html", admin.site.each_context(request) | context)
