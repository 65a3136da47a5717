"""How long a person looked at a card, and whether their last approvals were too fast to have been read."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.utils import timezone

from approvals.models import Decision, Proposal, Verdict
from approvals.oversight.recent import recent_approvals
from tenants.models import Member

TOO_FAST = timedelta(seconds=2)  # A line and its reason have some fifteen words.
RUN = 5
MEMORY = timedelta(minutes=10)  # It also bounds what the queries read, since decisions have no index by member.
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
    since = max(seen_at, timezone.now() - MEMORY)
    later = Decision.objects.filter(member=member, at__gt=since).order_by("-at")
    return later.values_list("at", flat=True).first() or seen_at


def pace_of(member: Member) -> Pace:
    """A batch is read as a whole, so it neither adds to a run nor ends one."""
    if not member.is_supervisor:
        return CALM
    own = Decision.objects.filter(member=member, batch=None, at__gt=timezone.now() - MEMORY)
    last = own.order_by("-at").values_list("verdict", "looked")[:RUN]
    hasty = sum(verdict == Verdict.APPROVE and looked is not None and looked < TOO_FAST for verdict, looked in last)
    return Pace(True, _usual_amounts()) if hasty == RUN else CALM


def _usual_amounts() -> dict[str, int]:
    amounts = defaultdict(list)
    for approval in recent_approvals():
        if approval.amount_minor:
            amounts[approval.currency].append(approval.amount_minor)
    return {currency: sorted(each)[int(USUAL_SHARE * (len(each) - 1))] for currency, each in amounts.items()}
