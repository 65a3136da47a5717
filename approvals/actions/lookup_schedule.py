"""When to ask a target about an action next. The older the action, the less often."""

from datetime import datetime, timedelta

from django.utils import timezone

from approvals.models import Proposal
from approvals.tenant_config import TenantConfig

SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(seconds=1), timedelta(hours=1)
LONGEST_PAUSE_ONCE_FINAL = timedelta(days=1)  # A customer whose refund came back is waiting.
HORIZON = timedelta(days=30)  # For so long, a refund can still come back.
GRACE = timedelta(days=1)  # For a target that does not answer the last lookup.
LONGEST_PAUSE_OF_A_POLL = timedelta(minutes=5)  # Other actions on its subject are waiting.


def may_fail_late(proposal: Proposal, config: TenantConfig) -> bool:
    connection = config.connections.get(proposal.connection_id)
    recipe = connection and proposal.call and connection.connector.recipe_of(proposal.call["request"]["tool"])
    return bool(recipe and recipe.may_fail_late)


def next_poll(accepted_at: datetime, give_up_after: int, retry_after: float) -> datetime | None:
    """None once it is time to give up. The last poll is made at that time, whatever the target asks for."""
    now, deadline = timezone.now(), accepted_at + timedelta(seconds=give_up_after)
    pause = min(max((now - accepted_at) / 4, SHORTEST_PAUSE), LONGEST_PAUSE_OF_A_POLL)
    asked_for = timedelta(seconds=min(retry_after, LONGEST_PAUSE.total_seconds()))
    return min(now + max(pause, asked_for), deadline) if now < deadline else None


def next_look(
    proposal: Proposal, config: TenantConfig, *, is_final: bool, is_provisional: bool = False, unanswered: bool = False
) -> datetime | None:
    now = timezone.now()
    # A retry can send an old key afresh, and is then watched for as long as any other action.
    age = now - max(filter(None, [proposal.key_first_used_at, proposal.approved_at]), default=now)
    if is_final:
        if not may_fail_late(proposal, config):
            return None
        if unanswered and age < HORIZON + GRACE:
            return now + LONGEST_PAUSE
        return now + min(max(age, LONGEST_PAUSE), LONGEST_PAUSE_ONCE_FINAL, HORIZON - age) if age < HORIZON else None
    return now + min(max(age / 2, SHORTEST_PAUSE), LONGEST_PAUSE) if is_provisional or age < HORIZON else None
