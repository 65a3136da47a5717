"""Adds operations to a connection from an OpenAPI document: upload it, tick some, and add them."""

import json
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext
from unfold.widgets import UnfoldAdminFileFieldWidget

from connectors.rest.openapi import LARGEST_DOCUMENT, OpenApi
from formats.json_values import faults, json_or_none
from tenants.admin.base import audited, one_at_a_time
from tenants.admin.scope import AdminRequest
from tenants.consistency import Inconsistent, require_consistent
from tenants.models import Connection


class UploadForm(forms.Form):
    document = forms.FileField(
        label=_("OpenAPI document"),
        help_text=_("JSON or YAML, up to 8 MiB. Nothing is added until you have chosen."),
        widget=UnfoldAdminFileFieldWidget,
    )

    def clean_document(self) -> OpenApi:
        upload = self.cleaned_data["document"]
        if upload.size > LARGEST_DOCUMENT:
            raise ValidationError(_("It is larger than 8 MiB."))
        try:
            document = OpenApi(upload.read())
            self.operations = document.operations()
        except ValueError as error:
            raise ValidationError(str(error)) from error
        return document


def _chosen(request: AdminRequest) -> dict[str, Any]:
    """Each box carries its operation, so the document need not be kept."""
    boxes = [json_or_none(value) for value in request.POST.getlist("operation")]
    return {
        name: written
        for box in boxes
        if isinstance(box, dict) and not any(faults(box))
        for name, written in box.items()
    }


def _add(request: AdminRequest, connection: Connection) -> int:
    with one_at_a_time(request):
        connection.refresh_from_db()
        new = {name: written for name, written in _chosen(request).items() if name not in connection.operations}
        connection.operations = connection.operations | new
        if "reads" in request.POST:
            connection.read_tools = connection.read_tools + [name for name in new if str(new[name]).startswith("GET ")]
        connection.clean()
        with audited(request, connection):
            connection.save()
        require_consistent(request.tenant)
    return len(new)


def import_operations(request: AdminRequest, connection: Connection, context: dict[str, Any]) -> HttpResponse:
    if "operation" in request.POST:
        try:
            count = _add(request, connection)
        except (ValidationError, Inconsistent) as error:
            messages.error(request, " ".join(getattr(error, "messages", [str(error)])))
            return redirect(request.path)
        added = ngettext("Added %d operation.", "Added %d operations.", count) % count
        messages.success(request, added if count else _("It has those operations already."))
        return redirect("admin:tenants_connection_change", connection.pk)
    if "_add" in request.POST:
        messages.warning(request, _("Nothing was ticked, so nothing was added."))
        return redirect(request.path)
    form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
    context |= {"title": _("Import operations"), "original": connection, "form": form}
    if form.is_valid():
        base_path = form.cleaned_data["document"].base_path
        context["missing_path"] = "" if connection.url.rstrip("/").endswith(base_path) else base_path
        context["offered"] = [
            (each, json.dumps({each.name: each.written}), each.name in connection.operations)
            for each in form.operations
        ]
    return TemplateResponse(request, "admin/connection_import.html", context)
