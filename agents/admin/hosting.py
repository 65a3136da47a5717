from typing import Any

from django.contrib import admin
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from agents.hosted.validation import validate_references
from agents.models import Hosting
from tenants.admin.base import ConfigurationAdmin
from tenants.admin.fields import LinesField, YamlField, YamlListField
from tenants.admin.forms import ConfigurationForm


class HostingForm(ConfigurationForm):
    def _post_clean(self) -> None:
        super()._post_clean()  # type: ignore[misc]
        if not self.errors:
            try:
                validate_references(self.instance)
            except ValidationError as error:
                self.add_error(None, error)


@admin.register(Hosting)
class HostingAdmin(ConfigurationAdmin):
    form = HostingForm
    fieldsets = [
        (None, {"fields": ["agent", "description", "connection", "model_name", "max_tokens", "instructions"]}),
        (
            _("Pattern"),
            {
                "description": _("Use a workflow whenever the steps are known. All three may stay empty."),
                "fields": ["steps", "handoffs", "workers"],
            },
        ),
        (_("Messages"), {"fields": ["input", "output", "holding_phrases", "waiting_phrase"]}),
    ]
    structured = {
        **dict.fromkeys(["input", "output"], YamlField),
        **dict.fromkeys(["steps", "handoffs"], YamlListField),
        **dict.fromkeys(["workers", "holding_phrases"], LinesField),
    }
    list_display = ["agent", "pattern", "model_name", "trial"]
    list_select_related = ["agent", "tenant"]

    def get_list_display(self, request: HttpRequest) -> list[str]:
        """Only a member who is an admin can start a run, and an operator need not be one."""
        return [name for name in self.list_display if name != "trial" or getattr(request, "member", None)]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["agent"] if obj else []

    @admin.display(description=_("Pattern"))
    def pattern(self, hosting: Hosting) -> str:
        patterns = [(hosting.steps, _("Workflow")), (hosting.handoffs, _("Handoff")), (hosting.workers, _("Planner"))]
        return ", ".join(str(name) for parts, name in patterns if parts) or "—"

    @admin.display(description=_("Try it"))
    def trial(self, hosting: Hosting) -> str:
        link = reverse("try_agent", args=[hosting.tenant.slug], query={"agent": hosting.pk})
        return format_html('<a class="text-primary-600" href="{}">{}</a>', link, _("Start a run"))
