from typing import Any

from django.contrib import admin
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from unfold.decorators import display

from tenants.admin.base import audited, one_at_a_time
from tenants.admin.scope import AdminRequest


def status(field: str, when_on: Any) -> Any:
    """A column for a list. The usual icon would put a red cross on every row that is not paused or suspended."""

    def show(row: Any) -> tuple[str, Any]:
        if not getattr(row, "is_active", True):
            return "inactive", _("Inactive")
        return ("braked", when_on) if getattr(row, field) else ("active", _("Active"))

    tones = {"inactive": "", "braked": "warning", "active": "success"}
    return display(show, description=gettext_lazy("status"), label=tones)


def switch(field: str, value: bool, description: Any) -> Any:
    """A list action that pauses, suspends or resumes rows, with no form that could refuse."""

    def act(model_admin: Any, request: AdminRequest, rows: Any) -> None:
        with one_at_a_time(request):
            for row in rows:
                with audited(request, row):
                    setattr(row, field, value)
                    row.save(update_fields=[field])
        model_admin.message_user(request, _("Done: %s.") % ", ".join(map(str, rows)))

    act.__name__ = f"{field}_{'on' if value else 'off'}"
    return admin.action(description=description)(act)
