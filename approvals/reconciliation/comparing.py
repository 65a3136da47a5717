"""Sets what the providers listed against the proposals."""

from collections.abc import Iterable
from decimal import Decimal

from approvals import lifecycle
from approvals.models import Proposal, State
from approvals.reconciliation import records
from approvals.reconciliation.reading import Reading
from approvals.reconciliation.records import Listed
from approvals.reconciliation.report import Difference, Finding, Recorded, Report, Total
from approvals.tenant_config import TenantConfig
from formats import money
from formats.messages import Message

NO_KEY = Message("Nobody approved it in Mehet.")
LOST = Message("It carries a key of Mehet's, but there is no such proposal here. A restore may have lost it.")


def _standing(refunds: Iterable[Listed]) -> list[Listed]:
    return [refund for refund in refunds if refund.status != "failed"]


def _amount_of(proposal: Proposal) -> Decimal:
    return money.from_minor(proposal.amount_minor or 0, proposal.currency)


def _has_same_amount(proposal: Proposal, refund: Listed) -> bool:
    return (refund.amount, refund.currency) == (_amount_of(proposal), proposal.currency)


def _disagreement(proposal: Proposal, refunds: list[Listed], *, is_searched: bool) -> tuple[Finding, str] | None:
    is_executed, standing = proposal.state == State.EXECUTED, _standing(refunds)
    if len(standing) > 1:
        return Finding.DIFFERENT, Message("It was refunded more than once.")
    if standing and not _has_same_amount(proposal, standing[0]):
        return Finding.DIFFERENT, Message("The amounts differ.")
    if standing and is_executed and standing[0].status == "stuck":
        return Finding.DIFFERENT, Message("Mehet counts it as paid, but the provider has not paid it yet.")
    if standing and not is_executed and (proposal.state != State.EXECUTING or proposal.is_on_hold):
        return Finding.DIFFERENT, Message("The provider has the refund, but Mehet does not count it as paid.")
    if standing or not (is_executed or proposal.state == State.UNKNOWN):
        return None
    if any(records.is_latest_attempt(refund, proposal) for refund in refunds):
        finding = Finding.FAILED_LATER if is_executed else Finding.DIFFERENT
        return finding, Message("The provider reports it as failed, so the customer has not been paid.")
    return (Finding.MISSING, Message("The provider has no such refund.")) if is_searched else None


def _by_proposal(reading: Reading) -> tuple[dict[Proposal, list[Listed]], list[Listed]]:
    """The proposals that the period concerns, each with its refunds, and the period's refunds that have no proposal."""
    owned: dict[Proposal, list[Listed]] = {}
    unowned = []
    for refund, owner in records.with_owners(reading.refunds.values()):
        if owner:
            owned.setdefault(owner, []).append(refund)
        elif refund.created_at in reading.period:
            unowned.append(refund)
    claimed = records.claimed_in(reading.period).filter(connection__in=reading.connections)
    concerned = {proposal: owned.get(proposal, []) for proposal in claimed}
    # The search for one proposal brings other refunds of the same payment, which belong to other periods.
    concerned |= {
        proposal: refunds
        for proposal, refunds in owned.items()
        if any(refund.created_at in reading.period for refund in refunds)
    }
    return concerned, unowned


def settle_held(reading: Reading, config: TenantConfig) -> int:
    """Records as executed what a restore put on hold, and the provider has paid exactly. Returns how many."""
    count = 0
    for proposal, refunds in _by_proposal(reading)[0].items():
        standing = _standing(refunds)
        if proposal.is_on_hold and [refund.status for refund in standing] == ["paid"]:
            count += lifecycle.release_as_paid(config, proposal.pk, standing[0])
    return count


def _add_proposal(report: Report, reading: Reading, proposal: Proposal, refunds: list[Listed]) -> None:
    found = _disagreement(proposal, refunds, is_searched=proposal.pk in (reading.searched or ()))
    standing = _standing(refunds)
    # A refund belongs to the day on which the provider made it, so that two periods never both count it.
    is_counted = any(refund.created_at in reading.period for refund in standing) if standing else bool(found)
    if is_counted and proposal.state == State.EXECUTED:
        report.totals.setdefault(proposal.currency, Total()).mehet += _amount_of(proposal)
    if found:
        sent_at = proposal.settled_at or proposal.key_first_used_at or proposal.created_at
        recorded = Recorded(
            id=proposal.pk,
            subject=proposal.subject,
            state=proposal.state,
            amount=_amount_of(proposal),
            currency=proposal.currency,
        )
        difference = Difference(
            finding=found[0],
            cause=found[1],
            connection=reading.connections[refunds[0].connection_id if refunds else proposal.connection_id],
            at=max((refund.created_at for refund in refunds), default=sent_at),
            proposal=recorded,
            refunds=[*(standing or refunds)],
        )
        report.differences.append(difference)
    elif is_counted:
        report.matched += 1
        report.unfinished += proposal.state == State.EXECUTING or standing[0].status == "pending"


def compare(reading: Reading) -> Report:
    report = Report(connections=reading.connections, gaps=reading.gaps)
    concerned, unowned = _by_proposal(reading)
    for proposal, refunds in concerned.items():
        _add_proposal(report, reading, proposal, refunds)
    report.differences += [
        Difference(
            finding=Finding.OUTSIDE,
            cause=LOST if refund.key else NO_KEY,
            connection=reading.connections[refund.connection_id],
            at=refund.created_at,
            refunds=[refund],
        )
        for refund in _standing(unowned)
    ]
    for refund in _standing(reading.refunds.values()):
        if refund.created_at in reading.period and refund.amount is not None:
            report.totals.setdefault(refund.currency, Total()).provider += refund.amount
    report.differences.sort(key=lambda each: (Finding.values.index(each.finding), each.at))
    paid = records.claimed_in(reading.period).filter(state=State.EXECUTED)
    report.elsewhere = paid.exclude(connection__in=reading.connections).count()
    return report
