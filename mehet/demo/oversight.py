"""Spot checks and drills to go with the made-up history."""

from collections.abc import Sequence
from datetime import timedelta
from random import Random

from django.utils import timezone

from approvals.models import Decision, Drill, DrillResult, SpotCheck, Verdict
from approvals.oversight.recent import Approval
from approvals.oversight.sampling import probability
from approvals.tenant_config import TenantConfig
from formats.messages import Message

ERROR_RATES = {"sample-chat": 0.03, "sample-mail": 0.16}
FINDINGS = ["The parcel was delivered on time", "Only one of two bags was damaged", "It had been refunded by hand"]
LEFT_OPEN = 6


def _approval(decision: Decision) -> Approval:
    proposal = decision.proposal
    return Approval(proposal.amount_minor, proposal.currency, decision.member_id, decision.looked, None)


def spot_checks(decisions: Sequence[Decision], config: TenantConfig, dice: Random) -> list[SpotCheck]:
    approvals = [each for each in decisions if each.verdict == Verdict.APPROVE]
    recent, drawn = [*map(_approval, approvals)], []
    for decision in approvals:
        chance = probability(config.tenant.spot_check_share or 0, [_approval(decision)], recent)
        if dice.random() < chance:
            check = SpotCheck(tenant=config.tenant, proposal=decision.proposal, probability=chance, by_people=True)
            check.drawn_at = decision.at
            drawn.append((check, decision))
    for check, decision in drawn[:-LEFT_OPEN]:
        check.checker = next(each for each in config.supervisors.values() if each.pk != decision.member_id)
        check.is_wrong = dice.random() < ERROR_RATES[config.name_of(decision.proposal.proposer_id)]
        check.reason = dice.choice(FINDINGS) if check.is_wrong else ""
        check.answered_at = min(decision.at + timedelta(hours=3), timezone.now())
    return [check for check, _decision in drawn]


def drills(decisions: Sequence[Decision], config: TenantConfig, dice: Random) -> list[Drill]:
    """The admin of the sample company reads for longer, and so catches more."""
    return [
        Drill(
            tenant=config.tenant,
            member=member,
            kind=decision.proposal.kind,
            proposer=decision.proposal.proposer,
            payload=decision.proposal.kind.shape.sample() | {"reason": "No refund, wants a replacement"},
            flaw={"lesson": Message("The reason itself says that no refund is due."), "term": ""},
            created_at=decision.at,
            due_at=decision.at,
            placed_at=decision.at,
            result=DrillResult.CAUGHT if dice.random() < (0.9 if member.is_admin else 0.6) else DrillResult.MISSED,
            decided_at=decision.at,
            is_named=config.tenant.drills_show_names,
        )
        for decision in decisions
        if (member := decision.member) and config.tenant.drill_one_in and not dice.randrange(config.tenant.drill_one_in)
    ]
