"""How long a person looked at a card, and whether their last approvals were too fast to have been read."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.utils import timezone

from approvals.models import Decision, Proposal, Verdict
from approvals.oversight.recent import recent_approvals
from infra.db import sql
from tenants.models import Member

TOO_FAST = timedelta(seconds=2)  # A line and its reason have some fifteen words.
RUN = 5
MEMORY = timedelta(minutes=10)
USUAL_SHARE = 0.75


@dataclass(frozen=True)
class Pace:
    is_hasty: bool = False
    usual_minor: Mapping[str, int] = field(default_factory=dict)  # By currency. More than this is much money.

    def slows(self, proposal: Proposal) -> bool:
        return self.is_hasty and (proposal.amount_minor or 0) > self.usual_minor.get(proposal.currency, 0)


CALM = Pace()


def look_start(member: Member, seen_at: datetime) -> datetime:
    """Until their last decision, the person was reading another card."""
    later = sql.values(
        Decision, ("at",), "member_id = %s AND at > %s", member.pk, seen_at, after="ORDER BY at DESC LIMIT 1"
    )
    return later[0][0] if later else seen_at


def pace_of(member: Member) -> Pace:
    """A batch is read as a whole, and Slack measures no look, so they neither add to a run nor end one."""
    if not member.is_supervisor:
        return CALM
    alone, since = "member_id = %s AND at > %s AND batch IS NULL AND via = ''", timezone.now() - MEMORY
    last = sql.values(Decision, ("verdict", "looked"), alone, member.pk, since, after=f"ORDER BY at DESC LIMIT {RUN}")
    hasty = sum(verdict == Verdict.APPROVE and looked is not None and looked < TOO_FAST for verdict, looked in last)
    return Pace(True, _usual_amounts()) if hasty == RUN else CALM


def _usual_amounts() -> dict[str, int]:
    amounts = defaultdict(list)
    for approval in recent_approvals():
        if approval.amount_minor:
            amounts[approval.currency].append(approval.amount_minor)
    return {currency: sorted(each)[int(USUAL_SHARE * (len(each) - 1))] for currency, each in amounts.items()}
