"""What must hold across a tenant's configuration, whichever row was changed."""

from typing import Any

from django.utils.translation import gettext as _

from approvals.kinds import BUILT_IN
from approvals.models import Check, Effect, Lookup
from approvals.tenant_config import TenantConfig
from approvals.validation.check_references import validate_check_references
from tenants.consistency import Inconsistent
from tenants.models import Tenant


def validate_tenant(tenant: Tenant, **kwargs: Any) -> None:
    config = TenantConfig(tenant)
    for connection in config.connections.values():
        for tool in connection.read_tools:
            if guarded := config.kind_behind(connection, tool):
                cause = _("connections: %(connection)s: %(tool)s carries out %(kind)s, so it cannot be read-only.")
                raise Inconsistent(cause % {"connection": connection, "tool": tool, "kind": guarded})
    for kind in config.kinds.values():
        questions: list[Check | Lookup] = [*config.checks_of(kind), *filter(None, [config.lookups.get(kind.pk)])]
        if kind.is_active and kind.tool and kind.connection.operations and kind.tool not in kind.connection.operations:
            cause = _("kinds: %(kind)s: tool: %(connection)s has no operation %(tool)s.")
            raise Inconsistent(cause % {"kind": kind, "connection": kind.connection, "tool": kind.tool})
        for check in questions if kind.is_active else ():
            if not check.connection.is_active or not check.connection.connector.is_read(check.tool):
                cause = _("kinds: %(kind)s: checks: %(tool)s is not among the read-only tools of %(connection)s.")
                raise Inconsistent(cause % {"kind": kind, "tool": check.tool, "connection": check.connection})
        if kind.is_active and kind.poll_tool and not kind.connection.connector.is_read(kind.poll_tool):
            cause = _("kinds: %(kind)s: outcome: poll: %(tool)s is not among the read-only tools of %(connection)s.")
            raise Inconsistent(cause % {"kind": kind, "tool": kind.poll_tool, "connection": kind.connection})
        if kind.is_active:
            validate_check_references(kind, config)
        automatic = [rule for rule in config.rules_of(kind) if rule.effect == Effect.AUTO_APPROVE]
        if automatic and config.needs_person(kind):
            guarded = kind if kind.family in BUILT_IN else config.kind_behind(kind.connection, kind.action_tool)
            cause = _(
                "rules: %(rule)s: %(kind)s goes to the target that carries out %(guarded)s, so it needs a person."
            )
            raise Inconsistent(cause % {"rule": automatic[0], "kind": kind, "guarded": guarded})
