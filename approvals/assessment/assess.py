"""What the configuration and the related proposals make of a proposal. It changes nothing."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from approvals.actions.request import objections_to_request
from approvals.assessment.authority import Authority
from approvals.assessment.running_limits import Spending
from approvals.assessment.totals_and_duplicates import RelatedProposals
from approvals.assessment.unusual_amount import unusual_amount
from approvals.assessment.upgrade_waiver import Waiver
from approvals.changes import Changes
from approvals.checks.results import flags_of
from approvals.flags import Flag, obstacle
from approvals.models import Decision, Proposal
from approvals.rules.batching import why_it_needs_a_look
from approvals.rules.engine import Ruling, ruling_on
from approvals.rules.gaps import gaps_in, understated
from approvals.tenant_config import TenantConfig
from formats.messages import Message
from tenants.audit.audit_log import digest

ON_HOLD = Message("On hold after a restore from a backup, until an admin releases it")
RESTORED = Message("Restored from a backup, so it may have been carried out already")


@dataclass(frozen=True)
class Assessment:
    values: Changes  # The columns as they should be.
    ruling: Ruling
    authority: Authority
    has_new_warning: bool

    @property
    def obstacle(self) -> str:
        return obstacle(self.values["flags"])

    @property
    def is_cleared(self) -> bool:
        return not self.authority.outstanding and not self.obstacle


def assess(
    proposal: Proposal,
    config: TenantConfig,
    changes: Changes | None = None,
    *,
    approvals: Sequence[Decision] = (),
    entering: bool = False,
    may_be_automatic: bool = False,
) -> Assessment:
    """Assesses the proposal as it would be with `changes`, which the result's values include."""
    draft, kind = copy.copy(proposal), config.kind_of(proposal)
    values: Changes = {}

    def take(more: Changes) -> None:
        values.update(more)
        vars(draft).update(more)

    take(changes or {})
    take({"config_version": config.tenant.assessment_version})
    take({"connection_id": kind.connection_id, "target_digest": kind.target_digest})
    take(_deadline(draft, kind.due_in))
    take(_checks_to_run(draft, config, entering=entering))
    take({"is_outdated": False, "tool_digest": draft.tool_digest or config.tool_digest_of(draft)})
    moved = {name for name in ("subject_key", "customer_key") if getattr(draft, name) != getattr(proposal, name)}
    related = RelatedProposals(draft, entering=entering, moved=moved)
    take(related.totals())

    flags: list[Flag] = [*after_a_restore(draft), *flags_of(draft.check_results), *related.unknown_siblings()]
    flags += config.objections_to_target(draft)
    flags += [] if obstacle(flags) else objections_to_request(draft, config)
    flags += related.duplicates(arriving=proposal._state.adding or proposal.is_settled)
    if entering or "subject_key" in moved:
        flags += related.rejections()
    else:
        flags += [flag for flag in proposal.flags if flag["code"] == "previously_rejected"]
    flags += unusual_amount(proposal, draft, config, entering=entering)
    rules, waiver = config.rules_of(kind), Waiver(proposal, draft)
    flags = waiver.without_waived(flags + gaps_in(rules, draft, config) + understated(rules, draft, config))
    needs_person = bool(flags or draft.questions) or not may_be_automatic or config.needs_person(kind)
    ruling = ruling_on(draft, rules, config, needs_person=needs_person)
    flags = sorted(flags + waiver.without_waived(ruling.flags), key=lambda flag: not flag.get("blocks"))
    take({"flags": flags, "rules_applied": [rule.name for rule in ruling.applied + ruling.batch_rules]})
    take({"is_batchable": bool(ruling.batch_rules) and not why_it_needs_a_look(draft, config)})
    take({"approvals_needed": 0 if ruling.approved_by else ruling.approvals, "teams_needed": sorted(ruling.teams)})
    take(waiver.columns())

    may_add_up = related.has_siblings or draft.version > 1  # An earlier version may have been paid.
    authority = Authority(draft, config, approvals, Spending(config, [draft] if may_add_up else []))
    take(authority.columns())
    return Assessment(values, ruling, authority, any(flag not in proposal.flags for flag in draft.flags))


def after_a_restore(draft: Proposal) -> list[Flag]:
    if draft.is_on_hold:
        return [
            Flag(
                code="restored",
                message=ON_HOLD,
                blocks=True,
            )
        ]
    return [Flag(code="restored", message=RESTORED)] if draft.restored_at else []


def _deadline(draft: Proposal, due_in: int | None) -> Changes:
    due_at = draft.expires_at
    if due_in:
        due_at = min(due_at, draft.queued_at + timedelta(seconds=due_in))
    return {"due_at": due_at, "is_escalated": draft.is_escalated and due_at <= timezone.now()}


def _checks_to_run(draft: Proposal, config: TenantConfig, *, entering: bool) -> Changes:
    """Results belong to one payload and one set of checks, and are dropped when either changes."""
    checks = config.checks_of(config.kind_of(draft))
    wanted = digest([draft.payload, [check.fingerprint for check in checks]]) if checks else ""
    check_at = timezone.now() if checks else None
    if checks and wanted == draft.checks_digest:
        return {"check_at": check_at} if entering else {}
    nothing_yet: Changes = {"check_results": [], "checked_at": None, "unreachable_since": None}
    return (
        nothing_yet
        | {"checks_digest": wanted, "check_at": check_at}
        | ({} if checks else {"verified_name": "", "facts": {}})
    )
