"""A batch that was decided, as its notice and its page show it."""

import math
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import prefetch_related_objects
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.models import WAITING, Decision, State, Verdict
from approvals.tenant_config import TenantConfig
from formats import money
from infra.db import sql
from tenants.models import Member

NOTICE_TIME = timedelta(minutes=1)  # Beyond the undo window.


class Batch:
    def __init__(self, decisions: Sequence[Decision], member: Member, config: TenantConfig) -> None:
        self.member, self.config, self.first = member, config, decisions[0]
        self.id, self.is_of_approvals = self.first.batch, self.first.verdict == Verdict.APPROVE
        self.proposals = list({decision.proposal_id: decision.proposal for decision in decisions}.values())
        self.standing = [decision.proposal for decision in decisions if not decision.voided]

    @property
    def sentence(self) -> str:
        count = len(self.standing)
        values = {"who": self.config.name_of(self.first.member_id or 0), "count": count}
        if not count:
            return _("No approval of this batch stands any longer.")
        if self.is_of_approvals:
            said = ngettext("%(who)s approved %(count)d proposal", "%(who)s approved %(count)d proposals", count)
        else:
            said = ngettext("%(who)s rejected %(count)d proposal", "%(who)s rejected %(count)d proposals", count)
        sums = money.display_sums((proposal.amount_minor, proposal.currency) for proposal in self.standing)
        return said % values + (", " + _("worth %(sums)s") % {"sums": sums} if sums else "") + "."

    @property
    def offers_undo(self) -> bool:
        return self.is_of_approvals and self.first.member_id == self.member.pk and self.member.is_supervisor

    @property
    def can_undo(self) -> bool:
        return self.offers_undo and any(proposal.state in WAITING for proposal in self.standing)

    @property
    def undo_seconds_left(self) -> int:
        """Until the first of its actions is sent."""
        starts = [
            proposal.run_at
            for proposal in self.standing
            if proposal.state == State.APPROVED and proposal.run_at and not self.config.is_paused_or_suspended(proposal)
        ]
        seconds = math.ceil((min(starts) - timezone.now()).total_seconds()) if starts else 0
        return seconds if 0 < seconds <= self.config.tenant.undo_seconds else 0


def recent_batches(member: Member, config: TenantConfig) -> list[Batch]:
    """The member's last batch, and earlier ones that can still be undone. The newest comes first."""
    since = timezone.now() - timedelta(seconds=config.tenant.undo_seconds) - NOTICE_TIME
    recent = "member_id = %s AND at > %s AND batch IS NOT NULL"
    decisions = sql.select(Decision, recent, member.pk, since, after="ORDER BY at DESC")
    prefetch_related_objects(decisions, "proposal")
    by_batch: dict[object, list[Decision]] = {}
    for decision in decisions:
        by_batch.setdefault(decision.batch, []).append(decision)
    batches = [Batch(each, member, config) for each in by_batch.values()]
    return batches[:1] + [batch for batch in batches[1:] if batch.can_undo]
