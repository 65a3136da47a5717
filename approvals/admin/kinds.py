from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html, format_html_join
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from approvals.admin.sample_request import show_request
from approvals.kinds.tool_call import TOOL_CALL
from approvals.models import Check, Kind, Lookup
from approvals.tenant_config import config_of
from approvals.validation.check_references import readers_of_checks
from tenants.admin.base import ConfigurationAdmin
from tenants.admin.fields import LinesField, PairsField, SpanField, YamlField


def _links(model: type[Check | Lookup], kind: Kind, offer: Any) -> str:
    page = f"admin:approvals_{model._meta.model_name}"
    rows = model.objects.filter(kind=kind)
    links = [
        (reverse(f"{page}_change", args=[row.pk]), f"{getattr(row, 'name', '') or row.tool}: {row.holds}")
        for row in rows
    ]
    if model is Check or not links:
        links.append((reverse(f"{page}_add", query={"kind": kind.pk}), offer))
    note = format_html("<p>{}</p>", _("Built in for %s.") % kind.connection.get_type_display()) if kind.recipe else ""
    anchor = '<p><a class="text-primary-600 dark:text-primary-500" href="{}">{}</a></p>'
    return format_html("{}{}", note, format_html_join("", anchor, links))


@admin.register(Kind)
class KindAdmin(ConfigurationAdmin):
    structured = {
        "arguments": PairsField,
        "outcome": PairsField,
        "poll_arguments": PairsField,
        "give_up_after": SpanField,
        "editable": LinesField,
        "reject_reasons": LinesField,
        "questions": LinesField,
        "schema": YamlField,
        "fields": PairsField,
        "due_in": SpanField,
        "expires_in": SpanField,
    }
    list_display = ["name", "extends", "connection", "tool", "is_active"]
    list_select_related = ["connection"]
    fieldsets = [
        (None, {"fields": ["name", "is_active"]}),
        (
            _("Target"),
            {
                "description": _("Changing it voids the approvals of proposals that have not been attempted."),
                "fields": ["connection", "tool", "arguments", "not_before"],
            },
        ),
        (
            _("Its answers"),
            {
                "description": _("Without these, a 2xx is a success unless it reports failure or waiting."),
                "fields": ["outcome", "errors_are_refusals"],
            },
        ),
        (
            _("While it is pending"),
            {
                "description": _(
                    "Mehet then asks until the answer is refused or done, and never sends the action again."
                ),
                "fields": ["poll_tool", "poll_arguments", "give_up_after"],
            },
        ),
        (_("Deadlines"), {"fields": ["due_in", "escalate_to", "expires_in"]}),
        (_("In the queue"), {"fields": ["editable", "reject_reasons", "questions", "subject_url"]}),
        (
            _("A kind of your own"),
            {
                "description": _("Leave these empty for a built-in kind."),
                "fields": ["extends", "schema", "line", "fields"],
            },
        ),
    ]

    change_form_before_template = "admin/kind.html"

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.request_view)
        return [path("<path:object_id>/request/", view, name="approvals_kind_request"), *super().get_urls()]

    def request_view(self, request: Any, object_id: str) -> HttpResponse:
        kind = self.get_object(request, object_id)
        return show_request(request, kind, self.admin_site.each_context(request) | {"opts": self.opts})

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).exclude(name=TOOL_CALL)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name", "its_checks", "its_lookup"] if obj else []

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        fieldsets = super().get_fieldsets(request, obj)
        if obj:
            fieldsets.insert(4, (_("What Mehet asks your systems"), {"fields": ["its_checks", "its_lookup"]}))
        return fieldsets

    @admin.display(description=_("Checks"))
    def its_checks(self, kind: Kind) -> str:
        return _links(Check, kind, _("Add a check"))

    @admin.display(description=_("Lookup"))
    def its_lookup(self, kind: Kind) -> str:
        return _links(Lookup, kind, _("Add a lookup, which can settle an unknown outcome"))


@admin.register(Check)
class CheckAdmin(ConfigurationAdmin):
    structured = {"arguments": PairsField, "show": LinesField, "amounts": LinesField}
    rows = {"holds": 2}
    list_display = ["kind", "name", "connection", "tool", "holds", "on_fail"]
    list_select_related = ["kind", "connection"]
    fieldsets = [
        (
            None,
            {
                "description": _("It runs when a proposal arrives, and again just before the action."),
                "fields": ["kind", "connection", "tool", "arguments", "holds", "on_fail"],
            },
        ),
        (_("Joining records"), {"fields": ["name", "each", "customer_id"]}),
        (_("On the card"), {"fields": ["ok", "message", "show", "amounts", "customer_name"]}),
    ]

    def get_deleted_objects(self, objs: Any, request: Any) -> Any:
        readers = [
            f"{capfirst(reader._meta.verbose_name)}: {reader}"
            for check in objs
            for reader in readers_of_checks(check.kind, config_of(request.tenant))
            if check.name in reader.checks_read
        ]
        return [], {}, set(), readers


@admin.register(Lookup)
class LookupAdmin(ConfigurationAdmin):
    structured = {"arguments": PairsField}
    rows = {"holds": 2}
    list_display = ["kind", "connection", "tool", "holds"]
    list_select_related = ["kind", "connection"]
    fieldsets = [
        (
            None,
            {
                "description": _("It can only prove that an action happened. Finding nothing is left to a person."),
                "fields": ["kind", "connection", "tool", "arguments", "holds"],
            },
        )
    ]
