"""Who may approve a proposal, and whether its approvals are enough. Only `Spending` makes queries."""

from collections.abc import Sequence
from typing import NamedTuple

from django.utils.functional import cached_property
from django.utils.translation import gettext as _

from approvals.assessment.running_limits import Spending
from approvals.audiences import EVERYONE, audience_key, audience_of
from approvals.changes import Changes
from approvals.errors import Conflict, NotAllowed, Refusal
from approvals.models import Decision, Proposal
from approvals.tenant_config import TenantConfig
from formats import money
from tenants.models import Member


class HypotheticalApproval(NamedTuple):
    """An approval that is only played through. A model instance takes far longer to make."""

    member_id: int
    on_behalf_of_id: int | None


class Authority:
    """An approval is given by a member, with the teams and limits of a holder: themselves, or someone who is away."""

    def __init__(
        self,
        proposal: Proposal,
        config: TenantConfig,
        approvals: Sequence[Decision | HypotheticalApproval],
        spending: Spending | None = None,
    ) -> None:
        self.proposal, self.config, self.spending = proposal, config, spending or Spending(config, [proposal])
        self.standing = [approval for approval in approvals if self._stands(approval)]
        self.lapsed = [each for each in approvals if isinstance(each, Decision) and each not in self.standing]
        self.holders = {approval.on_behalf_of_id or approval.member_id or 0 for approval in self.standing}
        self.approvers = {approval.member_id for approval in self.standing}
        self.missing_teams = set(proposal.teams_needed).difference(*map(config.teams_of, self.holders))

    def _stands(self, approval: Decision | HypotheticalApproval) -> bool:
        if approval.member_id is None:  # A rule's.
            return self.proposal.approvals_needed == 0
        supervisors = self.config.supervisors
        holder = supervisors.get(approval.on_behalf_of_id or approval.member_id)
        return approval.member_id in supervisors and holder is not None and self._reaches(holder)

    def _reaches(self, holder: Member) -> bool:
        return holder.reaches(self.proposal.amount_minor, self.proposal.currency)

    @property
    def outstanding(self) -> int:
        """How many more approvals it needs at least."""
        needed = max(self.proposal.approvals_needed, 1)
        return max(needed - len(self.standing), 1 if self.missing_teams else 0)

    def _has_counted(self, member: Member) -> bool:
        taken = member.pk in self.approvers or member.pk in self.holders
        return taken or not self.approvers.isdisjoint(self.config.paired_with(member.pk))

    def _gain(self, holder: Member) -> int:
        return len(self.missing_teams & self.config.teams_of(holder.pk))

    def _is_over_on_subject(self, member: Member, holder: Member) -> bool:
        amount, currency = self.proposal.amount_minor, self.proposal.currency
        if amount is None or not holder.is_limited:
            return False
        return not holder.reaches(amount + self.spending.on_subject(self.proposal, member, holder), currency)

    def left_today(self, member: Member) -> int | None:
        return self.spending.left_today(member, self.proposal.currency, besides=self.proposal)

    def _is_over_today(self, member: Member) -> bool:
        left = self.left_today(member)
        return left is not None and (self.proposal.amount_minor or 0) > left

    def _holders_in_reach(self, member: Member) -> list[Member]:
        """A stand-in's approval counts toward the daily limits of both."""
        holders = [] if self._is_over_today(member) else [member, *self.config.covered_by(member.pk)]
        return [
            holder
            for holder in holders
            if holder.pk not in self.holders
            and self._reaches(holder)
            and not (self._is_over_today(holder) or self._is_over_on_subject(member, holder))
        ]

    def holder_for(self, member: Member) -> Member | None:
        """Whose authority the member's approval would use, if it would bring the proposal any closer."""
        if member.pk not in self.config.supervisors or self._has_counted(member):
            return None
        best = max(self._holders_in_reach(member), key=self._gain, default=None)  # On a tie, their own.
        last_place_is_kept = self.missing_teams and self.outstanding == 1
        return None if best is None or (last_place_is_kept and not self._gain(best)) else best

    def refusal_for(self, member: Member) -> Refusal:
        """Why `holder_for` found none."""
        if member.pk in self.approvers:
            return Conflict(_("You have approved this already. It needs someone else."))
        if self._has_counted(member):
            return Conflict(_("A person and their stand-in count as one, and one of you has approved already."))
        if self._holders_in_reach(member):
            teams = self.config.team_names(self.missing_teams)
            return NotAllowed(_("This needs the approval of someone from %s.") % teams)
        currency = self.proposal.currency
        for holder in filter(self._reaches, [member, *self.config.covered_by(member.pk)]):
            if holder.pk not in self.holders:
                return NotAllowed(self._why_it_adds_up(member, holder))
        if currency in member.limits:
            return NotAllowed(_("This is above your limit of %s.") % money.display(member.limits[currency], currency))
        return NotAllowed(_("You have no limit set for %s, so you cannot approve this.") % currency)

    def _why_it_adds_up(self, member: Member, holder: Member) -> str:
        currency = self.proposal.currency
        if spent := next(filter(self._is_over_today, (member, holder)), None):
            left = money.display_minor(self.left_today(spent) or 0, currency)
            if spent == member:
                return _("This is above the %s that is left of your daily limit.") % left
            return _("This is above the %(left)s that is left of the daily limit of %(name)s.") % {
                "left": left,
                "name": spent,
            }
        amounts = {
            "earlier": money.display_minor(self.spending.on_subject(self.proposal, member, holder), currency),
            "limit": money.display(holder.limits[currency], currency),
        }
        return (
            _("With the %(earlier)s approved before on the same subject, this is above the limit of %(limit)s.")
            % amounts
        )

    @cached_property
    def candidates(self) -> list[tuple[Member, Member]]:
        """Each member who could approve now, with the holder that they would use."""
        pairs = ((member, self.holder_for(member)) for member in self.config.supervisors.values())
        return [(member, holder) for member, holder in pairs if holder]

    def candidates_in(self, team_id: int | None) -> set[int]:
        return {
            member.pk
            for member, holder in self.candidates
            if team_id in self.config.teams_of(member.pk) | self.config.teams_of(holder.pk)
        }

    def with_approval(self, member: Member, holder: Member) -> "Authority":
        approval = HypotheticalApproval(member.pk, None if holder == member else holder.pk)
        return Authority(self.proposal, self.config, [*self.standing, approval], self.spending)

    def is_reachable(self) -> bool:
        """Plays the approvals through: first whoever brings most teams, then whoever rules out fewest others."""
        authority = self
        while authority.outstanding and authority.candidates:
            ranked = [
                (authority._gain(holder), -len(self.config.paired_with(member.pk)), member.pk, member, holder)
                for member, holder in authority.candidates
            ]
            authority = authority.with_approval(*max(ranked)[-2:])
        return not authority.outstanding

    def columns(self) -> Changes:
        """What the queues filter by."""
        is_stuck = not self.is_reachable()
        watching = {member.pk for member, _holder in self.candidates}
        if self.proposal.passed_to_id:  # It returns to the others once nobody in that team can approve.
            watching = self.candidates_in(self.proposal.passed_to_id) or watching
        if self.proposal.is_escalated and (team := self.config.kind_of(self.proposal).escalate_to_id):
            watching |= {pk for pk in self.config.supervisors if team in self.config.teams_of(pk)}
        # Anyone may reject what nobody can approve.
        for_all = is_stuck or watching == self.config.supervisors.keys()
        audience = EVERYONE if for_all else audience_of(watching)
        return {"is_stuck": is_stuck, "audience": audience, "audience_key": audience_key(audience)}
