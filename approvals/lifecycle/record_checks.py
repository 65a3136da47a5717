"""Starting a proposal's checks, and recording what they found. They run between the two, in no transaction."""

from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.actions.request import rests_on_other_facts
from approvals.assessment.assess import assess
from approvals.checks.asking import time_needed
from approvals.checks.findings import Findings
from approvals.errors import Conflict
from approvals.lifecycle.arrival import apply_ruling
from approvals.lifecycle.locks import locked
from approvals.lifecycle.preconditions import require_state, require_supervisor
from approvals.lifecycle.reassessment import bring_up_to_date, reassess, requeue
from approvals.lifecycle.withdraw_and_expire import reject_in_the_name_of
from approvals.lifecycle.write import change, update_without_event
from approvals.models import Proposal, State
from approvals.tenant_config import TenantConfig, config_of
from formats.messages import Message
from tenants.models import Member


def start_checks(config: TenantConfig, proposal_id: UUID) -> Proposal | None:
    """The proposal, if its checks are due. Its `check_at` is now their lease."""
    with locked(proposal_id) as proposal:
        bring_up_to_date(proposal, config)
        if proposal.check_at is None or proposal.check_at > timezone.now():
            return None
        update_without_event(
            proposal, {"check_at": timezone.now() + time_needed(config.checks_of(config.kind_of(proposal)))}
        )
        return proposal


def finish_checks(config: TenantConfig, started: Proposal, findings: Findings) -> None:
    with locked(started.pk, findings=findings) as proposal:
        bring_up_to_date(proposal, config)
        if proposal.check_at == started.check_at:  # Otherwise the terms or the checks have changed meanwhile.
            take_findings(proposal, config, findings)


def take_findings(proposal: Proposal, config: TenantConfig, findings: Findings) -> None:
    values = findings.columns(proposal.check_results, is_pending=proposal.state == State.PENDING)
    rejecting = next((result for result in values["check_results"] if result["rejects"]), None)
    # Edited terms are a supervisor's, who gets the chance to mend them.
    # After a restore, a check may fail just because the action has happened.
    if rejecting and proposal.original_payload is None and proposal.restored_at is None:
        reject_in_the_name_of(f"Check in {rejecting['connection']}", proposal, config, rejecting["text"], values)
    elif rests_on_other_facts(proposal, config, findings.facts):
        said = Message("It said: {line}", line=config.line_of(proposal).sentence)
        # Checking again at once would never end, if a fact is new on every read.
        values = requeue(proposal, config, values).values | {"check_at": findings.try_again_at}
        change(proposal, "facts_changed", values, text={"reason": said})
    else:
        reassess(proposal, config, values, verb="checked")
        if proposal.awaits_ruling and not config.checks_awaited(proposal):
            update_without_event(proposal, {"awaits_ruling": False})
            if proposal.state == State.PENDING and proposal.restored_at is None:
                apply_ruling(proposal, config, assess(proposal, config, may_be_automatic=True))


def recheck(member: Member, proposal_id: UUID, *, version: int) -> Proposal:
    with locked(proposal_id) as proposal:
        require_supervisor(member)
        require_state(proposal, config_of(member.tenant), version, State.PENDING)
        if not proposal.checks_digest:
            raise Conflict(_("This kind has no checks."))
        update_without_event(proposal, {"check_at": timezone.now()})
    return proposal
