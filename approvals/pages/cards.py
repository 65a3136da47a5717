"""A proposal as one row."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from django.db.models import prefetch_related_objects
from django.utils import timezone
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.authority import Authority
from approvals.flags import obstacle
from approvals.kinds.line import Line
from approvals.models import Decision, Kind, Proposal, State
from approvals.paging import MOST_URGENT_FIRST, OLDEST_FIRST
from approvals.policy import Policy
from approvals.text import one_line
from tenants.models import Member
from tenants.retelling import retold

if TYPE_CHECKING:
    from approvals.pages.panels import Panel


@dataclass(frozen=True)
class Chip:
    text: str
    tone: Literal["plain", "ok", "warn", "bad"] = "plain"


def span_of(span: timedelta) -> str:
    minutes = max(round(span.total_seconds() / 60), 1)
    if minutes < 60:
        return _("%d min") % minutes
    hours = round(minutes / 60)
    if hours < 24:
        return _("%d h") % hours
    return ngettext("%d day", "%d days", round(hours / 24)) % round(hours / 24)


class Card:
    def __init__(self, proposal: Proposal, member: Member, policy: Policy) -> None:
        self.proposal, self.member, self.policy = proposal, member, policy
        self.kind: Kind = policy.kind_of(proposal)
        self.line: Line = policy.line_of(proposal)
        self.url = f"/t/{policy.tenant.slug}/proposals/{proposal.pk}/"
        self.panel: Panel | None = None
        self.shown_at = str(time.time_ns() // 1_000_000)

    @cached_property
    def decisions(self) -> list[Decision]:
        return [decision for decision in self.proposal.decisions.all() if not decision.voided]

    @property
    def urgency(self) -> str:
        return MOST_URGENT_FIRST.cursor(self.proposal)

    @property
    def age(self) -> str:
        return OLDEST_FIRST.cursor(self.proposal)

    @property
    def is_pending(self) -> bool:
        return self.proposal.state == State.PENDING

    @property
    def can_reject(self) -> bool:
        return self.is_pending and self.member.is_supervisor

    @property
    def can_approve(self) -> bool:
        return self.can_reject and self.holder is not None and not self.obstacle

    @cached_property
    def authority(self) -> Authority:
        return Authority(self.proposal, self.policy, [each for each in self.decisions if each.is_standing_approval])

    @cached_property
    def holder(self) -> Member | None:
        return self.authority.holder_for(self.member)

    @property
    def obstacle(self) -> str:
        return obstacle(self.proposal.flags)

    @property
    def can_undo(self) -> bool:
        has_approved = self.is_pending and self.member.pk in self.authority.approvers
        return self.member.is_supervisor and (self.proposal.state == State.APPROVED or has_approved)

    @property
    def can_recover(self) -> bool:
        return (
            self.member.is_supervisor
            and not self.proposal.erased_at
            and (self.proposal.needs_attention or self.proposal.state == State.FAILED)
        )

    @property
    def needs_review(self) -> bool:
        return bool(self.proposal.flags) or not self.line.is_complete

    def told(self, stored: str) -> str:
        return one_line(retold(stored, self.proposal.currency))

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
        name = self.policy.name_of(decision.member_id) if decision.member_id else decision.by
        if decision.on_behalf_of_id is None:
            return name
        return _("%(deputy)s for %(absent)s") % {
            "deputy": name,
            "absent": self.policy.name_of(decision.on_behalf_of_id),
        }

    @property
    def undo_seconds_left(self) -> int:
        if (
            self.proposal.state != State.APPROVED
            or not self.proposal.approved_at
            or self.policy.is_braked(self.proposal)
        ):
            return 0
        ends_at = self.proposal.approved_at + timedelta(seconds=self.policy.tenant.undo_seconds)
        return max(math.ceil((ends_at - timezone.now()).total_seconds()), 0)

    @property
    def is_overdue(self) -> bool:
        return self.is_pending and self.proposal.due_at <= timezone.now()

    @property
    def clock(self) -> str:
        if not self.is_pending:
            return _("%s ago") % span_of(timezone.now() - self.proposal.created_at)
        left = self.proposal.due_at - timezone.now()
        return _("%s late") % span_of(-left) if self.is_overdue else _("%s left") % span_of(left)

    @property
    def chips(self) -> list[Chip]:
        return self._pending_chips() if self.is_pending else [self._state_chip()]

    def _pending_chips(self) -> list[Chip]:
        return [chip for chip in (self._fact_chip(), self._authority_chip()) if chip]

    def _fact_chip(self) -> Chip | None:
        proposal, flags = self.proposal, self.proposal.flags
        if flags:
            more = f" +{len(flags) - 1}" if len(flags) > 1 else ""
            return Chip(self.told(flags[0]["message"]) + more, "bad" if self.obstacle else "warn")
        if not proposal.checks_digest:
            return None
        if proposal.checked_at is None:
            return Chip(_("Not checked yet") if proposal.unreachable_since else _("Checking…"))
        return Chip(
            next((self.told(result["text"]) for result in proposal.check_results if result["text"]), _("Checked")), "ok"
        )

    def _authority_chip(self) -> Chip | None:
        if self.proposal.is_stuck:
            # Where some can still give an approval, "nobody" would contradict their button.
            return Chip(_("Too few approvers") if self.authority.candidates else _("Nobody can approve"), "bad")
        given = len(self.authority.standing)
        needed, notes = given + self.authority.outstanding, []
        if needed > 1:
            notes.append(_("%(given)d of %(needed)d approvals") % {"given": given, "needed": needed})
        if self.authority.missing_teams and self.authority.outstanding == 1:
            notes.append(_("needs %s") % self.policy.team_names(self.authority.missing_teams))
        if self.can_reject and self.holder and self.holder != self.member:
            notes.append(_("for %s") % self.holder.name)
        if self.proposal.passed_to_id:
            notes.append(_("passed to %s") % self.policy.team_names([self.proposal.passed_to_id]))
        if self.proposal.is_escalated and self.kind.escalate_to_id:
            notes.append(_("escalated to %s") % self.policy.team_names([self.kind.escalate_to_id]))
        return Chip(capfirst(" · ".join(notes))) if notes else None

    def _state_chip(self) -> Chip:
        proposal = self.proposal
        match proposal.state:
            case State.APPROVED | State.EXECUTING if self.policy.is_braked(proposal) and not proposal.lease:
                return Chip(_("Approved · paused"), "warn")
            case State.APPROVED if proposal.after_id and not self.undo_seconds_left:
                return Chip(_("Approved · waits for an earlier proposal"))
            case State.APPROVED if proposal.unreachable_since and not self.undo_seconds_left:
                return Chip(_("Approved · waits until it can be checked"))
            case State.EXECUTING:
                return Chip(_("Sending…") if proposal.lease else _("No luck yet · trying again"))
            case State.EXECUTED if proposal.needs_attention:
                return Chip(_("It happened after all"), "warn")
            case State.EXECUTED if proposal.is_provisional:
                return Chip(_("Accepted · pending at %s") % self.kind.connection.name)
            case State.EXECUTED:
                return Chip(" · ".join(filter(None, [str(self.kind.shape.done), proposal.reference[:40]])), "ok")
            case State.FAILED:
                return Chip(_("Failed · it did not happen"), "bad")
            case State.UNKNOWN:
                return Chip(_("Unknown · it may have happened"), "warn")
        return Chip(proposal.get_state_display())


def cards_of(proposals: Sequence[Proposal], member: Member, policy: Policy) -> list[Card]:
    prefetch_related_objects(proposals, "decisions")
    return [Card(proposal, member, policy) for proposal in proposals]
