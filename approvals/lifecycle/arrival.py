"""What rules do to a proposal by themselves: on submission, or when the checks that they read first answer."""

from approvals.assessment.assess import Assessment
from approvals.lifecycle.transitions import as_approved, record_decision
from approvals.lifecycle.withdraw_and_expire import reject_in_the_name_of
from approvals.lifecycle.write import change
from approvals.models import Proposal, Verdict
from approvals.tenant_config import TenantConfig


def apply_ruling(proposal: Proposal, config: TenantConfig, assessment: Assessment) -> None:
    if rule := assessment.ruling.rejected_by:
        reject_in_the_name_of(rule.name, proposal, config, rule.message, {})
    elif rule := assessment.ruling.approved_by:
        record_decision(proposal, config, Verdict.APPROVE, by=rule.name)
        change(proposal, "approved", assessment.values | as_approved(proposal, config), text={"by": rule.name})
