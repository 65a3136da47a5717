"""What CEL sees of a proposal."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from django.utils import timezone

from approvals.models import Kind, Proposal
from formats import money

if TYPE_CHECKING:
    from approvals.tenant_config import TenantConfig


def _variables(proposal: Proposal, kind: Kind, agent: str, zone: str) -> dict[str, Any]:
    def major(minor: int | None) -> float:
        return float(money.from_minor(minor, proposal.currency)) if minor else 0.0

    return {
        "kind": kind.name,
        "family": kind.family,
        "agent": agent,
        "payload": proposal.payload,
        "checks": proposal.facts,
        "now": timezone.now(),
        "timezone": zone,
        "proposed_at": proposal.created_at,
        "currency": proposal.currency,
        "amount_minor": proposal.amount_minor or 0,
        "amount": major(proposal.amount_minor),
        "subject_total": major(proposal.subject_total_minor),
        "customer_total_30d": major(proposal.customer_total_minor),
    }


def variables(proposal: Proposal, config: "TenantConfig") -> dict[str, Any]:
    return _variables(proposal, config.kind_of(proposal), config.name_of(proposal.proposer_id), config.tenant.timezone)


def action_variables(proposal: Proposal, config: "TenantConfig") -> dict[str, Any]:
    return variables(proposal, config) | {"key": proposal.key, "approved_at": proposal.approved_at or timezone.now()}


def sample_action_variables(kind: Kind) -> dict[str, Any]:
    return sample_variables(kind) | {"key": "sample-key", "approved_at": timezone.now()}


def sample_variables(kind: Kind) -> dict[str, Any]:
    payload = kind.shape.sample()
    sample = Proposal(payload=payload, created_at=timezone.now(), **asdict(kind.shape.keys(payload)))
    sample.subject_total_minor = sample.customer_total_minor = sample.amount_minor or 0
    return _variables(sample, kind, "sample-agent", "UTC")
