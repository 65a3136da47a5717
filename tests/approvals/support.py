"""Steps that the lifecycle's tests share."""

from datetime import timedelta
from uuid import UUID

from django.utils import timezone

from approvals import lifecycle
from approvals.checks.running import CheckRun
from approvals.tenant_config import current_config
from approvals.workers import sweep
from connectors.outcomes import Refused
from tenants.models import AuditEvent
from tests.support.targets import Reply


def ago(**interval):
    return timezone.now() - timedelta(**interval or {"seconds": 1})


def claim(company, proposal):
    """A worker's first half: the call is never made."""
    with company.scope():
        return lifecycle.claim(current_config(company.tenant.pk), UUID(proposal["id"]))


def claim_after_checks(company, proposal):
    with company.scope():
        config = current_config(company.tenant.pk)
        held = lifecycle.claim(config, UUID(proposal["id"]))
        held.findings = CheckRun(held.proposal, config).run()
        return lifecycle.claim(config, UUID(proposal["id"]), held)


def record(company, claimed, outcome):
    with company.scope():
        lifecycle.record_outcome(current_config(company.tenant.pk), claimed, outcome)


def lapse(company, proposal):
    company.set(proposal, run_at=ago())
    with company.scope():
        lifecycle.lapse(current_config(company.tenant.pk), UUID(proposal["id"]))
    return company.get(proposal)


def start_lookup(company, proposal):
    with company.scope():
        return lifecycle.start_lookup(current_config(company.tenant.pk), UUID(proposal["id"]))


def bounce(company, proposal):
    """The provider reports that an executed action has failed after all."""
    company.set(proposal, look_at=ago())
    with company.scope():
        started = start_lookup(company, proposal)
        refusal = Refused("bounced", "The card has expired.")
        lifecycle.finish_lookup(current_config(company.tenant.pk), started, refusal)
    return company.get(proposal)


def decided(company, action, proposal, who="lead", **fields):
    response = company.decide(action, proposal, who, **fields)
    assert response.status_code == 302, response.status_code
    return company.get(proposal)


def answered(company, hook, status, body=None):
    """A proposal whose first attempt met this status."""
    hook.script.append(Reply(status))
    return company.carry_out(body)


def withdraw(company, proposal, agent="bot"):
    return company.api(agent).post(f"/api/v1/proposals/{proposal['id']}/withdraw")


def history(company, proposal):
    with company.scope():
        events = AuditEvent.objects.filter(object_id=proposal["id"]).order_by("pk")
        return [event.action.removeprefix("proposal.") for event in events]


def keys_sent(hook):
    return [request.headers["Idempotency-Key"] for request in hook.requests]


def codes(proposal):
    return [flag["code"] for flag in proposal["flags"]]


def messages(proposal):
    return [flag["message"] for flag in proposal["flags"]]


def standing(proposal):
    """Whose approvals still count."""
    approvals = [each for each in proposal["decisions"] if each["verdict"] == "approve" and not each["voided"]]
    return [each["by"].removesuffix("@example.com") for each in approvals]


def followed(company, proposal):
    """The proposal once the sweep has brought it in line with the configuration and its neighbours."""
    sweep.follow_configuration()
    sweep.refresh_outdated()
    return company.get(proposal)
