from typing import Any
from uuid import uuid4

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext
from django.views.decorators.http import require_POST

from agents.admin.tool_forms import ToolForm, TrialForm, lines_of
from agents.gateway import discovery
from agents.gateway.connection_tools import Relayed
from agents.gateway.schemas import listed_name
from agents.models import Grant
from approvals.tenant_config import current_config
from connectors.base import Call
from connectors.outcomes import Done
from infra import event_loops, once
from tenants.admin.base import ConfigurationAdmin
from tenants.admin.scope import AdminRequest
from tenants.audit import audit_log
from tenants.models import Connection, Tool
from tenants.slow_calls import slow_call


def _guarded_kind(tool: Tool) -> Any:
    return current_config(tool.tenant_id).kind_behind(tool.connection, tool.name)


@admin.register(Tool)
class ToolAdmin(ConfigurationAdmin):
    form = ToolForm
    deletable = False
    list_display = ["name", "connection", "counts_as", "state", "about"]
    list_filter = ["connection"]
    list_select_related = ["connection"]
    list_before_template = "admin/tool_discovery.html"
    change_form_before_template = "admin/tool.html"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        guarded = self.admin_site.admin_view
        return [
            path("discover/", guarded(require_POST(self.discover)), name="tenants_tool_discover"),
            path("<path:object_id>/try/", guarded(self.try_it), name="tenants_tool_try"),
            *super().get_urls(),
        ]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        first = ["accept"] if obj.is_suspended else []
        if _guarded_kind(obj):
            return [(None, {"fields": [*first, "definition", "tenant"]})]
        writes = {
            "description": _("For a write. Reads are granted on each agent's page, by connection."),
            "fields": [*ToolForm.grant_fields()],
        }
        return [
            (None, {"fields": [*first, "is_read", "tenant"]}),
            *([] if obj.connection.connector.recipes else [(_("Agents may call it"), writes)]),
            (None, {"fields": ["definition"]}),
        ]

    def form_state(self, row: Any) -> audit_log.Snapshot:
        grants = Grant.objects.filter(connection=row.connection, tool=row.name).order_by("agent")
        choices = {
            "read-only": row.connection.connector.is_read(row.name),
            "grants": [*grants.values_list("agent", "mode")],
        }
        return super().form_state(row) | choices

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["definition"]

    def get_form(self, request: AdminRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = type("ToolForm", (ToolForm,), ToolForm.grant_fields())
        return super().get_form(request, obj, change, **kwargs | {"form": form})

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        tool = context["original"]
        context |= {"carries_out": _guarded_kind(tool), "why_not_listed": Relayed(tool, is_read=True).why_not_listed}
        context["listed_name"] = "" if listed_name(str(tool)) == str(tool) else listed_name(str(tool))
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: AdminRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        form.save_choices()

    @admin.display(description=_("definition"))
    def definition(self, tool: Tool) -> str:
        return render_to_string("admin/lines.html", {"lines": lines_of(tool.accepted)})

    @admin.display(description=_("counts as"))
    def counts_as(self, tool: Tool) -> Any:
        return _("read") if tool.connection.connector.is_read(tool.name) else _("write")

    @admin.display(description=_("state"))
    def state(self, tool: Tool) -> Any:
        if tool.is_suspended:
            return _("⚠ Changed, and suspended")
        if tool.offered is None:
            return _("No longer offered")
        why_not = Relayed(tool, is_read=True).why_not_listed
        return _("⚠ Not listed to agents. %s") % why_not if why_not else _("Offered")

    @admin.display(description=_("description"))
    def about(self, tool: Tool) -> str:
        return str(tool.accepted.get("description", ""))[:90]

    def discover(self, request: AdminRequest) -> HttpResponse:
        connections = Connection.objects.filter(is_active=True) if self.has_view_permission(request) else []
        with_tools = [connection for connection in connections if connection.connector.has_tools]
        with slow_call(request.tenant.pk):
            outcomes = discovery.discover(request.tenant, with_tools)
        for connection, outcome in outcomes.items():
            if isinstance(outcome, Done):
                said = ngettext(
                    "%(name)s offers %(count)d tool.", "%(name)s offers %(count)d tools.", len(outcome.result)
                )
                messages.success(request, said % {"name": connection, "count": len(outcome.result)})
            else:
                messages.error(request, f"{connection}: {outcome.message}")
        if not with_tools:
            messages.info(request, _("Add a connection to an MCP server or a REST API first."))
        return redirect("admin:tenants_tool_changelist")

    def try_it(self, request: AdminRequest, object_id: str) -> HttpResponse:
        tool = self.get_object(request, object_id)
        offer = Relayed(tool, is_read=tool.connection.connector.is_read(tool.name))
        form, kind = TrialForm(offer, request.POST if request.method == "POST" else None), _guarded_kind(tool)
        context = {"title": _("Try %s") % tool, "opts": self.opts, "original": tool, "form": form, "carries_out": kind}
        if not kind and form.is_valid():
            arguments = form.cleaned_data["arguments"]
            with slow_call(tool.tenant_id):
                if not offer.is_read and not once.note_sent(request):
                    messages.warning(request, _("That call was made already, and is not made again."))
                    return redirect(request.path)
                text = {"by": request.user.get_username(), "name": str(tool), "arguments": arguments}
                audit_log.record(tool, "tried", tenant_id=tool.tenant_id, actor=request.member, text=text)
                call = Call(key="" if offer.is_read else f"trial-{uuid4()}", tool=tool.name, arguments=arguments)
                answer = event_loops.wait_for(offer.relay(call))
            context |= {"answer": answer, "output": lines_of(answer.output)}
            context["form"] = TrialForm(offer, initial={"arguments": arguments})  # Another write has to be meant anew.
        context["schema"] = lines_of(tool.accepted["inputSchema"])
        return TemplateResponse(request, "admin/tool_trial.html", self.admin_site.each_context(request) | context)


@admin.register(Grant)
class GrantAdmin(ConfigurationAdmin):
    list_display = fields = ["agent", "connection", "tool", "mode"]
    list_filter = ["agent", "connection"]
    list_select_related = ["agent", "connection"]
