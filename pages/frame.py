"""What surrounds every page of a tenant."""

from typing import Any

from django.conf import settings

from approvals.lifecycle import spot_checks_for
from approvals.reconciliation.records import providers_of
from approvals.tenant_config import TenantConfig
from pages.listings import MOST_COUNTED, Listing
from tenants import heartbeat
from tenants.models import Member


def frame(member: Member, config: TenantConfig, shown: Listing | None = None) -> dict[str, Any]:
    counts = {
        "queue": shown.totals.count if shown and shown.is_whole_queue else Listing("queue", member, config).count(),
        "attention": Listing("attention", member, config).count(),
    }
    if any(kind.action_not_before for kind in config.kinds.values()):
        counts["scheduled"] = Listing("queue", member, config, show="scheduled").count()
    if member.is_admin:
        counts["stuck"] = Listing("queue", member, config, show="stuck").count()
    if member.tenant.spot_check_share:
        counts["spot_checks"] = spot_checks_for(member).values("pk")[:MOST_COUNTED].count()
    brakes = {
        "paused": [connection.name for connection in config.connections.values() if connection.is_paused],
        "has_no_worker": not heartbeat.is_alive(),
        "suspended": sorted(config.suspended.values()),
    }
    return (
        brakes
        | {"is_demo": settings.IS_DEMO}
        | {"can_reconcile": (member.is_admin or member.is_auditor) and bool(providers_of(config))}
        | {"member": member, "tenant": member.tenant, "counts": counts, "most_counted": MOST_COUNTED}
    )
