"""What surrounds every page of a tenant."""

from typing import Any

from django.conf import settings

from approvals.tenant_config import Policy
from pages.listings import MOST_COUNTED, Listing
from tenants import heartbeat
from tenants.models import Member


def frame(member: Member, policy: Policy) -> dict[str, Any]:
    counts = {name: Listing(name, member, policy).count() for name in ("queue", "attention")}
    if member.is_admin:
        counts["stuck"] = Listing("queue", member, policy, show="stuck").count()
    brakes = {
        "paused": [connection.name for connection in policy.connections.values() if connection.is_paused],
        "has_no_worker": not heartbeat.is_alive(),
        "suspended": sorted(policy.suspended.values()),
    }
    return (
        brakes
        | {"is_demo": settings.IS_DEMO}
        | {"member": member, "tenant": member.tenant, "counts": counts, "most_counted": MOST_COUNTED}
    )
