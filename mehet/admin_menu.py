"""The admin's pages, in the order that a new tenant is set up."""

from typing import Any

from django.apps import apps
from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from approvals.models import AlertChannel

GROUPS = [
    (
        _("People"),
        [
            ("tenants.Tenant", "domain", _("The company's name, time zone and undo window.")),
            ("tenants.Member", "person", _("Who decides, configures and audits.")),
            ("tenants.Team", "groups", _("Groups of members.")),
            ("tenants.StandIn", "swap_horiz", _("Who covers for someone who is away.")),
            (AlertChannel._meta.label, "notifications", _("Where alerts are posted, besides e-mail.")),
            ("alerts.SlackApp", "forum", _("Lets supervisors decide in Slack.")),
            ("alerts.SlackLink", "link", _("Which Slack user is which member.")),
            ("tenants.User", "manage_accounts", _("Sign-ins, across all tenants.")),
        ],
    ),
    (
        _("Actions"),
        [
            ("tenants.Connection", "cable", _("The systems that carry actions out.")),
            ("approvals.Kind", "category", _("What can be proposed, and where it goes once approved.")),
            ("approvals.Check", "fact_check", _("What Mehet verifies in your own systems.")),
            ("approvals.Lookup", "manage_search", _("How Mehet finds out whether an unknown action happened.")),
            ("approvals.Rule", "rule", _("Who must approve, and what is flagged or rejected.")),
        ],
    ),
    (
        _("Agents"),
        [
            ("agents.Agent", "smart_toy", _("What each may propose and read, and its limits.")),
            ("agents.Key", "key", _("How agents sign in to the API and the gateway.")),
            ("tenants.Tool", "build", _("What your connections offer: classify, grant and try them.")),
            ("agents.Grant", "edit_note", _("The writes that agents may make, directly or after approval.")),
            ("agents.Hosting", "neurology", _("The agents that Mehet runs itself: models, instructions and steps.")),
            ("agents.ModelPrice", "sell", _("Your own prices, for models that the bundled list lacks.")),
        ],
    ),
    (
        _("Records"),
        [
            ("approvals.Proposal", "inbox", _("Everything that was proposed.")),
            ("approvals.Decision", "gavel", _("Who approved or rejected what.")),
            ("agents.Callback", "outgoing_mail", _("What agents were told, and whether it arrived.")),
            ("tenants.AuditEvent", "history", _("Every change, which nobody can alter.")),
        ],
    ),
]


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    groups: list[dict[str, Any]] = []
    for title, pages in GROUPS:
        items = []
        for label, icon, purpose in pages:
            model = apps.get_model(label)
            if admin.site.get_model_admin(model).has_view_permission(request):
                link = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
                name = capfirst(model._meta.verbose_name_plural)
                items.append({"title": name, "icon": icon, "link": link, "purpose": purpose})
        if items:
            groups.append({"title": title, "items": items})
    if hasattr(request, "tenant"):  # It is no model's page, and joins the records.
        purpose = _("Export or erase what is held on one customer.")
        page = {"title": _("Customers' data"), "icon": "person_search", "link": reverse("customers")}
        groups[-1]["items"].append(page | {"purpose": purpose})
    return groups
