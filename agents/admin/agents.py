from datetime import timedelta
from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext
from unfold.decorators import action

from agents.access import keys
from agents.models import Agent, Grant, Key
from approvals.validation.names import following_agents_name
from infra import once
from tenants.admin.base import ConfigurationAdmin, audited
from tenants.admin.brakes import status, switch
from tenants.admin.scope import AdminRequest

SHOWN_AGAIN_FOR = timedelta(minutes=1)


def _secret_of(request: HttpRequest) -> str:
    """It follows from the form's random value under the secret key, so the same form never makes a second key."""
    return keys.secret_from(once.fingerprint(request, "agent key"))


@admin.register(Agent)
class AgentAdmin(ConfigurationAdmin):
    deletable = False
    fieldsets = [
        (None, {"fields": ["name", "callback", "answers_questions", "is_suspended", "is_active"]}),
        (_("What it may do"), {"fields": ["kinds", "reads", "writes"]}),
        (
            _("Limits"),
            {
                "description": _(
                    "Steps and costs have no limit if left empty, but a hosted run then gets 100 steps. "
                    "An outside agent's cost is known only from the spans it sends."
                ),
                "fields": [
                    ("steps_per_run", "steps_per_hour"),
                    ("cost_per_run", "cost_per_day"),
                    ("requests_per_minute", "pending_proposals"),
                    "upload_mib_per_day",
                ],
            },
        ),
    ]
    readonly_fields = ["writes"]
    list_display = ["name", "kind_names", status("is_suspended", _("Suspended"))]
    actions = [switch("is_suspended", True, _("Suspend")), switch("is_suspended", False, _("Lift the suspension"))]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).prefetch_related("kinds")

    def save_model(self, request: AdminRequest, obj: Any, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        for row in (
            following_agents_name(form.initial["name"], obj.name) if change and "name" in form.changed_data else ()
        ):
            with audited(request, row):
                row.save()
            messages.info(request, _("“%s” now goes by the new name too.") % row)

    @admin.display(description=_("writes"))
    def writes(self, agent: Agent) -> str:
        grants = Grant.objects.filter(agent=agent).select_related("connection") if agent.pk else []
        return render_to_string("admin/writes.html", {"grants": grants})

    @admin.display(description=_("kinds"))
    def kind_names(self, agent: Agent) -> str:
        return ", ".join(kind.name for kind in agent.kinds.all())


@admin.register(Key)
class KeyAdmin(ConfigurationAdmin):
    deletable = False
    list_display = ["__str__", "label", "created_at", "last_used_at", "revoked_at"]
    list_select_related = ["agent"]
    ordering = ["-id"]
    actions = ["revoke"]
    actions_submit_line = ["save_and_revoke"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["label", *self.get_readonly_fields(request, obj)] if obj else ["agent", "label"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["agent", "ending", "created_at", "last_used_at", "revoked_at"] if obj else []

    def save_model(self, request: AdminRequest, obj: Any, form: Any, change: bool) -> None:
        if not change:
            obj.secret = _secret_of(request)
            keys.set_secret(obj, obj.secret)
        super().save_model(request, obj, form, change)

    def response_to_repeat(self, request: AdminRequest) -> HttpResponse | None:
        """After a double click, the browser shows only the second answer. It must show the one key that was made."""
        key: Any = Key.objects.filter(digest=keys.digest_of(_secret_of(request))).first()
        if key is None:
            return super().response_to_repeat(request)
        if key.revoked_at or timezone.now() - key.created_at > SHOWN_AGAIN_FOR:
            messages.info(request, _("That form was sent twice, and saved once."))
            return redirect("admin:agents_key_changelist")
        key.secret = _secret_of(request)
        return self.response_add(request, key)

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: Any = None) -> HttpResponse:
        """A page rather than a message, which would leave the key in a cookie or the session."""
        context = {**self.admin_site.each_context(request), "title": _("The new key"), "key": obj, "opts": self.opts}
        return TemplateResponse(request, "admin/new_key.html", context)

    @action(description=_("Revoke"))  # type: ignore[untyped-decorator]
    def save_and_revoke(self, request: AdminRequest, key: Key) -> None:
        keys.revoke(key)

    @admin.action(description=_("Revoke"))
    def revoke(self, request: AdminRequest, chosen: Any) -> None:
        valid, revoked = [key for key in chosen if not key.revoked_at], [str(key) for key in chosen if key.revoked_at]
        for key in valid:
            with audited(request, key):
                keys.revoke(key)
        if valid:
            self.message_user(request, ngettext("Revoked %d key.", "Revoked %d keys.", len(valid)) % len(valid))
        if revoked:
            self.message_user(request, _("Already revoked: %s.") % ", ".join(revoked))
