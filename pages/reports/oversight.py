"""What spot checks and drills have found, for Insights."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from approvals.models import Drill, DrillResult, SpotCheck
from approvals.oversight.estimates import estimate
from approvals.tenant_config import TenantConfig
from tenants.models import Member


@dataclass(frozen=True)
class Rate:
    """In whole percent. The interval is rounded outwards."""

    name: str
    size: int = 0
    hits: int = 0
    percent: int = 0
    low: int = 0
    high: int = 100
    unanswered: int = 0


def _rate(name: str, sample: Sequence[tuple[bool | None, float]]) -> Rate:
    found = estimate([(is_hit, probability) for is_hit, probability in sample if is_hit is not None])
    if found is None:
        return Rate(name, unanswered=len(sample))
    low, high = math.floor(100 * found.low), math.ceil(100 * found.high)
    return Rate(name, found.size, found.hits, round(100 * found.rate), low, high, len(sample) - found.size)


def error_rates(since: datetime, agent_id: int | None, config: TenantConfig) -> list[Rate]:
    checks = SpotCheck.objects.filter(drawn_at__gte=since)
    checks = checks.filter(proposal__proposer=agent_id) if agent_id else checks
    by_agent, of_team = defaultdict(list), []
    for proposer, by_people, is_wrong, probability in checks.values_list(
        "proposal__proposer", "by_people", "is_wrong", "probability"
    ):
        by_agent[proposer].append((is_wrong, probability))
        of_team += [(is_wrong, probability)] if by_people else []
    agents = sorted((_rate(config.name_of(pk), sample) for pk, sample in by_agent.items()), key=lambda row: row.name)
    return [_rate(_("The team"), of_team), *agents] if of_team else agents


def catch_rates(since: datetime, viewer: Member, config: TenantConfig) -> dict[str, Any]:
    """A result is shown under a name only if the member was told so at the time, and the tenant still wants it."""
    drills = Drill.objects.filter(decided_at__gte=since, result__in=[DrillResult.CAUGHT, DrillResult.MISSED])
    of_team, by_member, unnamed = [], defaultdict(list), set()
    for member_id, result, is_named in drills.values_list("member", "result", "is_named"):
        of_team.append(entry := (result == DrillResult.CAUGHT, 1.0))
        if member_id == viewer.pk or (is_named and config.tenant.drills_show_names):
            by_member[member_id].append(entry)
        else:
            unnamed.add(member_id)
    rows = [_rate(_("You"), by_member.pop(viewer.pk))] if viewer.pk in by_member else []
    rows += sorted((_rate(config.name_of(pk), sample) for pk, sample in by_member.items()), key=lambda row: row.name)
    # The team's figures less the other rows would be that one person's.
    is_withheld = len(unnamed) == 1
    return {
        "rows": rows if is_withheld or not of_team else [_rate(_("The team"), of_team), *rows],
        "is_withheld": is_withheld,
    }
