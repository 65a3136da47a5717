"""Proposals and decisions, read-only: only the queue decides."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from approvals.models import Decision, Proposal, Verdict
from approvals.search_text import with_id
from approvals.tenant_config import config_of
from formats.hidden_text import revealed
from tenants.admin.audit import preformatted
from tenants.admin.base import ScopedAdmin


@admin.register(Proposal)
class ProposalAdmin(ScopedAdmin):
    list_display = ["line", "state", "proposer", "created_at"]
    list_filter = ["state", "kind", "is_stuck"]
    search_fields = ["subject_key", "customer_key"]
    search_help_text = _("A subject's or a customer's id")
    ordering = ["-created_at", "-id"]
    fields = readonly_fields = ["id", "line", "its_kind", "state", "version", "proposer", "created_at", "contents"]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).select_related("tenant", "kind", "proposer")

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> tuple[Any, bool]:
        return queryset.filter(with_id(search_term)) if search_term else queryset, False

    def view_on_site(self, proposal: Proposal) -> str:
        return reverse("proposal", args=[proposal.tenant.slug, proposal.pk])

    @admin.display(description=_("line"))
    def line(self, proposal: Proposal) -> str:
        return config_of(proposal.tenant).line_of(proposal).sentence

    @admin.display(description=_("kind"))
    def its_kind(self, proposal: Proposal) -> str:
        if proposal.kind.is_tool_call:  # That kind has no page to link to.
            return proposal.kind.name
        page = reverse("admin:approvals_kind_change", args=[proposal.kind_id])
        return format_html('<a class="text-primary-600 dark:text-primary-500" href="{}">{}</a>', page, proposal.kind)

    @admin.display(description=_("contents"))
    def contents(self, proposal: Proposal) -> str:
        names = ("payload", "original_payload", "flags", "metadata", "result", "error")
        return preformatted({name: getattr(proposal, name) for name in names if getattr(proposal, name)})


@admin.register(Decision)
class DecisionAdmin(ScopedAdmin):
    list_display = ["at", "by", "verdict", "line", "standing"]
    list_filter = ["verdict", "voided"]
    ordering = ["-id"]
    fields = readonly_fields = [
        *("proposal", "at", "by", "on_behalf_of", "verdict", "why"),
        *("line", "version", "batch", "via", "standing"),
    ]

    @admin.display(description=_("status"), ordering="voided")
    def standing(self, decision: Decision) -> Any:
        """The usual icon for `voided` would put a red cross on every valid approval. Only approvals are voided."""
        if decision.verdict != Verdict.APPROVE:
            return "-"
        return _("Void") if decision.voided else _("Valid")

    @admin.display(description=_("reason"))
    def why(self, decision: Decision) -> str:
        return revealed(decision.reason)
