import json
from datetime import datetime
from typing import Any

from django.contrib import admin, messages
from django.db import transaction
from django.utils.formats import date_format
from django.utils.html import format_html_join
from django.utils.timezone import localtime
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from agents import callbacks
from agents.models import Callback
from formats.hidden_text import one_line
from tenants.admin.audit import preformatted
from tenants.admin.base import ScopedAdmin
from tenants.admin.scope import AdminRequest
from tenants.audit import audit_log


@admin.register(Callback)
class CallbackAdmin(ScopedAdmin):
    list_display = ["created_at", "agent", "proposal", "news", "state", "attempts", "due_at", "last_outcome"]
    list_filter = ["state", "agent"]
    list_select_related = ["agent", "proposal"]
    ordering = ["-id"]
    fields = readonly_fields = ["id", "agent", "proposal", "state", "created_at", "due_at", "deliveries", "message"]
    actions = ["resend"]
    change_form_outer_before_template = "admin/callback_resend.html"

    @admin.display(description=_("news"))
    def news(self, callback: Callback) -> str:
        """A proposal can settle more than once."""
        return str(json.loads(callback.body).get("data", {}).get("state", ""))

    @admin.display(description=_("last outcome"))
    def last_outcome(self, callback: Callback) -> str:
        return str(callback.log[-1]["outcome"][:80]) if callback.log else ""

    @admin.display(description=_("deliveries"))
    def deliveries(self, callback: Callback) -> str:
        lines = (
            (date_format(localtime(datetime.fromisoformat(entry["at"])), "j M, H:i:s"), one_line(entry["outcome"]))
            for entry in callback.log
        )
        return format_html_join("", "<p>{} · {}</p>", lines) or "-"

    @admin.display(description=_("message"))
    def message(self, callback: Callback) -> str:
        return preformatted(json.loads(callback.body))

    @admin.action(description=_("Send again"))
    def resend(self, request: AdminRequest, chosen: Any) -> None:
        sendable = [each for each in chosen if each.agent.callback_id and each.agent.is_active]
        for callback in sendable:
            with transaction.atomic():
                callbacks.resend(callback)
                by = {"by": request.user.get_username()}
                audit_log.record(callback, "resent", tenant_id=callback.tenant_id, actor=request.member, text=by)
        paused = {each.agent.callback.name for each in sendable if each.agent.callback.is_paused}
        if count := sum(not each.agent.callback.is_paused for each in sendable):
            self.message_user(request, ngettext("Sending %d again.", "Sending %d again.", count) % count)
        if paused:
            messages.warning(
                request, _("Callbacks wait while their connection is paused: %s.") % ", ".join(sorted(paused))
            )
        if unreachable := {each.agent.name for each in chosen} - {each.agent.name for each in sendable}:
            said = _("Nothing is sent to an agent that is inactive or has no callback: %s.")
            messages.warning(request, said % ", ".join(sorted(unreachable)))
