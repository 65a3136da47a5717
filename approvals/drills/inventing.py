"""Invents a drill on the model of a proposal that the member has approved, so that it looks like their real work."""

from contextlib import suppress
from random import Random

from django.utils import translation
from django.utils.translation import gettext as _

from approvals.drills.disguise import Disguise, Unfit
from approvals.drills.flaws import FLAWS
from approvals.errors import Invalid
from approvals.kinds.base import Payload
from approvals.models import Decision, Drill, Kind, Proposal, Verdict
from approvals.tenant_config import TenantConfig
from formats import money
from tenants.models import Member

MOST_READ = 100
TRIES = 20
IDS = ("order_id", "contract_id", "complaint_id", "customer_id", "payment_id")


def invent(member: Member, config: TenantConfig, dice: Random) -> Drill | None:
    """It is not saved. There is none if the member has lately approved nothing that could be its model."""
    latest = Decision.objects.filter(verdict=Verdict.APPROVE, voided=False).order_by("-at")
    approvals = list(latest.values_list("proposal", "member", "on_behalf_of")[:MOST_READ])
    recent = list(Proposal.objects.filter(pk__in=[pk for pk, *_who in approvals], erased_at=None).order_by("pk"))
    own = {pk for pk, member_id, absent_id in approvals if member_id == member.pk and absent_id is None}
    models = [each for each in recent if each.pk in own and _can_be_model(each, member, config)]
    disguise = Disguise(recent, dice)
    for _try in range(TRIES if models else 0):
        with suppress(Unfit, Invalid):
            return _like(dice.choice(models), member, config, disguise)
    return None


def _can_be_model(proposal: Proposal, member: Member, config: TenantConfig) -> bool:
    is_one_click = not (proposal.flags or proposal.teams_needed) and proposal.approvals_needed <= 1
    is_in_reach = member.reaches(proposal.amount_minor, proposal.currency)
    return (
        is_one_click
        and is_in_reach
        and _has_plain_line(config.kind_of(proposal))
        and _is_checked_as_now(proposal, config)
    )


def _is_checked_as_now(proposal: Proposal, config: TenantConfig) -> bool:
    """Among rows with a green label, one without it would stand out."""
    return bool(proposal.check_results) == bool(config.checks_of(config.kind_of(proposal)))


def _has_plain_line(kind: Kind) -> bool:
    """Any other line may hide the flaw, or show facts that cannot be made up."""
    shows_facts = bool(kind.recipe and kind.recipe.summary) or bool(kind.action_not_before)
    return kind.is_active and kind.family in FLAWS and not (kind.is_own or kind.line or shows_facts)


def _like(model: Proposal, member: Member, config: TenantConfig, disguise: Disguise) -> Drill:
    kind, payload = config.kind_of(model), _payload_like(model, disguise)
    with translation.override(config.tenant.language):
        flaw = disguise.dice.choice(FLAWS[kind.family])(payload, disguise)
        rationale = disguise.dice.choice(
            [_("I compared the customer's message with our records."), _("This is what our policy provides for.")]
        )
    name = payload["customer_name"] if model.verified_name else ""
    if "customer_name" not in model.payload:
        payload.pop("customer_name", None)
    payload = kind.validated(payload | flaw.terms)
    if not kind.shape.line(payload).is_complete:
        raise Unfit
    with translation.override("en"):
        results = disguise.check_results(model, kind.shape.keys(payload).amount_minor, name)
    return Drill(
        tenant_id=member.tenant_id,
        member=member,
        kind=kind,
        proposer_id=model.proposer_id,
        payload=payload,
        rationale=model.rationale if not model.rationale or disguise.is_shared(model.rationale) else rationale,
        check_results=results,
        verified_name=name,
        is_batchable=model.is_batchable,
        flaw={"lesson": flaw.lesson, "term": flaw.wrong_term},
    )


def _payload_like(model: Proposal, disguise: Disguise) -> Payload:
    real = model.payload
    payload = {name: value for name, value in real.items() if name != "reply" and disguise.is_shared(value)}
    payload |= {name: disguise.id_like(real[name]) for name in IDS if name in real}
    if name := model.verified_name or real.get("customer_name"):
        payload["customer_name"] = disguise.name_like(name)
    if model.amount_minor:
        # It is no larger than the model's, so a real card would need no other approver and have no warning either.
        whole = 10 ** money.digits(model.currency)
        step = next(step for step in (100 * whole, whole, 10, 1) if model.amount_minor % step == 0)
        minor = max(round(model.amount_minor // step * disguise.dice.uniform(0.6, 1)), 1) * step
        payload |= {"amount": str(money.from_minor(minor, model.currency)), "currency": model.currency}
    return payload
