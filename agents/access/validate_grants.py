"""Nothing that an agent can set off without a person may aim at what carries out a built-in kind."""

from typing import Any

from django.utils.translation import gettext as _

from agents.models import Agent, Grant
from approvals.tenant_config import TenantConfig
from tenants.consistency import Inconsistent
from tenants.models import Tenant


def validate_tenant(tenant: Tenant, **kwargs: Any) -> None:
    config = TenantConfig(tenant)
    _validate_callbacks(config)
    _validate_grants(config)


def _validate_grants(config: TenantConfig) -> None:
    for grant in Grant.objects.filter(agent__is_active=True).select_related("agent", "connection"):
        names = {
            "agent": grant.agent,
            "tool": grant.tool_name,
            "kind": config.kind_behind(grant.connection, grant.tool),
        }
        if names["kind"]:
            cause = _("agents: %(agent)s: writes: %(tool)s carries out %(kind)s. Grant that kind instead.")
            raise Inconsistent(cause % names)
        if grant.connection.connector.is_read(grant.tool):
            cause = _(
                "agents: %(agent)s: writes: %(tool)s is marked read-only, so it cannot be granted as a write too."
            )
            raise Inconsistent(cause % names)


def _validate_callbacks(config: TenantConfig) -> None:
    for agent in Agent.objects.filter(is_active=True).select_related("callback"):
        if (callback := agent.callback) is None:
            continue
        names = {"agent": agent, "connection": callback, "kind": config.kind_behind(callback, "")}
        if callback.type != "webhook" or not callback.is_active:
            raise Inconsistent(_("agents: %(agent)s: callback: %(connection)s is not an active webhook.") % names)
        if names["kind"]:
            cause = _("agents: %(agent)s: callback: The address of %(connection)s carries out %(kind)s. Use another.")
            raise Inconsistent(cause % names)
