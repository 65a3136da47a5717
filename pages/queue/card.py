"""A proposal as one row."""

import datetime
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from zoneinfo import ZoneInfo

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.functional import cached_property
from django.utils.translation import gettext as _

from approvals.actions.start_time import start_time
from approvals.assessment.authority import Authority
from approvals.assessment.running_limits import Spending
from approvals.cel.evaluate import ExpressionError
from approvals.flags import Flag, distinct, obstacle
from approvals.kinds.line import Line
from approvals.models import Decision, Kind, Proposal, State
from approvals.oversight.haste import CALM, Pace
from approvals.tenant_config import TenantConfig
from formats import money
from formats.durations import span_of
from formats.hidden_text import one_line
from formats.messages import translated
from tenants.models import Member


class Card:
    def __init__(
        self,
        proposal: Proposal,
        member: Member,
        config: TenantConfig,
        spending: Spending | None = None,
        pace: Pace = CALM,
    ) -> None:
        self.proposal, self.member, self.config, self.spending = proposal, member, config, spending
        self.pace = pace
        self.kind: Kind = config.kind_of(proposal)
        self.line: Line = config.line_of(proposal)
        self.url = config.path_of(proposal)
        self.shown_at = str(time.time_ns() // 1_000_000)

    @cached_property
    def decisions(self) -> list[Decision]:
        return [decision for decision in self.proposal.decisions.all() if not decision.voided]

    @property
    def proposed_amount(self) -> str:
        """What the amount was before an edit changed it."""
        proposed, currency = self.proposal.proposed_minor, self.proposal.currency
        is_edited = proposed != self.proposal.amount_minor
        return money.display_minor(proposed, currency) if proposed and currency and is_edited else ""

    @property
    def is_pending(self) -> bool:
        return self.proposal.state == State.PENDING

    @property
    def can_reject(self) -> bool:
        return self.is_pending and self.member.is_supervisor and not self.proposal.is_on_hold

    @property
    def can_approve(self) -> bool:
        return self.can_reject and self.holder is not None and not (self.obstacle or self.awaits_checks)

    @property
    def awaits_checks(self) -> bool:
        return self.is_pending and bool(self.config.checks_awaited(self.proposal))

    @property
    def starts(self) -> str:
        """The day or the time that its action waits for, or would wait for if it were approved now."""
        start = self.proposal.not_before if self.proposal.is_scheduled else None
        if self.is_pending:
            with suppress(ExpressionError):  # That is among its warnings.
                start = start_time(self.proposal, self.config)
        if start is None:
            return ""
        local = timezone.localtime(start, ZoneInfo(self.config.tenant.timezone))
        return date_format(local, _("j M Y") + ("" if local.time() == datetime.time() else " H:i"))

    @cached_property
    def authority(self) -> Authority:
        return Authority(
            self.proposal, self.config, [each for each in self.decisions if each.is_standing_approval], self.spending
        )

    @cached_property
    def holder(self) -> Member | None:
        return self.authority.holder_for(self.member)

    @property
    def flags(self) -> list[Flag]:
        return distinct(self.proposal.flags)

    @property
    def obstacle(self) -> str:
        return obstacle(self.proposal.flags)

    @property
    def can_undo(self) -> bool:
        has_approved = self.is_pending and self.member.pk in self.authority.approvers
        return self.member.is_supervisor and (self.proposal.state == State.APPROVED or has_approved)

    @property
    def has_own_approval(self) -> bool:
        """Only then does Undo take the place of Approve, where a late click would void a colleague's approval."""
        return self.can_undo and self.member.pk in self.authority.approvers

    @property
    def can_recover(self) -> bool:
        return self.member.is_supervisor and (self.proposal.needs_attention or self.can_retry)

    @property
    def can_retry(self) -> bool:
        return self.member.is_supervisor and self.proposal.state == State.FAILED and not self.proposal.erased_at

    @property
    def can_ask(self) -> bool:
        return self.can_reject and self.proposal.proposer_id in self.config.answering and not self.proposal.is_asked

    @property
    def needs_review(self) -> bool:
        return bool(self.proposal.flags or self.proposal.questions) or not self.line.is_complete

    @property
    def is_slowed(self) -> bool:
        """Whether this person's haste makes its button say Review."""
        return self.pace.slows(self.proposal) and self.can_approve and not self.needs_review

    def told(self, stored: str) -> str:
        return one_line(translated(stored, self.proposal.currency))

    @property
    def target(self) -> str:
        """Where it was sent, which the kind may have left since."""
        return (self.config.connections.get(self.proposal.connection_id) or self.proposal.connection).name

    @property
    def cause(self) -> str:
        return self.told(self.proposal.error["message"]) if self.proposal.error else ""

    @property
    def decided_by(self) -> str:
        if self.proposal.state in (State.PENDING, State.EXPIRED, State.WITHDRAWN) or not self.decisions:
            return ""
        rejections = [each for each in self.decisions if not each.is_standing_approval]
        return ", ".join(map(self.name_on, rejections or self.decisions))

    def name_on(self, decision: Decision) -> str:
        name = self.config.name_of(decision.member_id) if decision.member_id else decision.by
        return self.config.acting_for(name, decision.on_behalf_of_id)

    @property
    def undo_seconds_left(self) -> int:
        if (
            self.proposal.state != State.APPROVED
            or not self.proposal.approved_at
            or self.proposal.is_scheduled
            or self.config.is_paused_or_suspended(self.proposal)
        ):
            return 0
        ends_at = self.proposal.approved_at + datetime.timedelta(seconds=self.config.tenant.undo_seconds)
        return max(math.ceil((ends_at - timezone.now()).total_seconds()), 0)

    @property
    def is_overdue(self) -> bool:
        return self.is_pending and self.proposal.due_at <= timezone.now()

    @property
    def clock(self) -> str:
        if self.proposal.is_scheduled and self.proposal.not_before:
            return _("in %s") % span_of(self.proposal.not_before - timezone.now())
        if not self.is_pending:
            return _("%s ago") % span_of(timezone.now() - self.proposal.created_at)
        if self.proposal.is_on_hold:
            return _("On hold")
        left = self.proposal.due_at - timezone.now()
        return _("%s late") % span_of(-left) if self.is_overdue else _("%s left") % span_of(left)


def cards_of(proposals: Sequence[Proposal], member: Member, config: TenantConfig, pace: Pace = CALM) -> list[Card]:
    spending = Spending(config, [each for each in proposals if each.state == State.PENDING])
    cards = [Card(proposal, member, config, spending, pace) for proposal in proposals]
    # Django's prefetching takes a tenth of a queue's time, and most of a queue has never changed.
    changed, decisions = [each.pk for each in proposals if each.sequence > 1], defaultdict(list)
    for decision in Decision.objects.filter(proposal__in=changed, voided=False) if changed else ():
        decisions[decision.proposal_id].append(decision)
    for card in cards:
        card.decisions = decisions[card.proposal.pk]
    return cards
