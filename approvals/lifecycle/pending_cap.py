"""The cap on one proposer's pending proposals. Far below it, a process counts only now and then."""

from functools import lru_cache

from approvals.errors import TooMany
from approvals.models import Proposal, State
from tenants.models import Principal

SHARE = 16  # Of the room that is left, so that this many processes cannot overshoot between their counts.


@lru_cache(maxsize=4096)
def _allowance(proposer_id: int, config_version: int) -> list[int]:
    return [0]


def check_pending_cap(proposer: Principal, config_version: int) -> None:
    allowance, cap = _allowance(proposer.pk, config_version), proposer.pending_proposals
    if allowance[0] > 0:
        allowance[0] -= 1
        return
    pending = (
        Proposal.objects.filter(proposer=proposer.pk, settled_at=None, state=State.PENDING).values("pk")[:cap].count()
    )
    if pending >= cap:
        raise TooMany(f"You have {cap} pending proposals, which is your limit. Wait for decisions.", retry_after=60)
    allowance[0] = (cap - pending) // SHARE
