from approvals.models.alerts import AlertChannel, AlertProgress, Subscription, Topic
from approvals.models.allowance import Allowance
from approvals.models.attachment import Attachment
from approvals.models.check import Check, Lookup, OnFail
from approvals.models.decision import Decision, Verdict
from approvals.models.drill import Drill, DrillResult
from approvals.models.kind import Kind
from approvals.models.proposal import COMMITTED, OUTCOMES, SETTLED, WAITING, Proposal, State
from approvals.models.reconciliation import Reconciliation
from approvals.models.rule import Effect, Rule
from approvals.models.spot_check import SpotCheck

__all__ = [
    "COMMITTED",
    "OUTCOMES",
    "SETTLED",
    "WAITING",
    "AlertChannel",
    "AlertProgress",
    "Allowance",
    "Attachment",
    "Check",
    "Decision",
    "Drill",
    "DrillResult",
    "Effect",
    "Kind",
    "Lookup",
    "OnFail",
    "Proposal",
    "Reconciliation",
    "Rule",
    "SpotCheck",
    "State",
    "Subscription",
    "Topic",
    "Verdict",
]
