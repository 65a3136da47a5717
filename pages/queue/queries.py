"""The prepared SQL of a panel. The ORM takes longer to build these statements than the database takes to run them."""

from uuid import UUID

from approvals.models import COMMITTED, Proposal
from infra.db import sql

_OF_THE_CUSTOMER = "customer_key = %s AND family = %s AND id <> %s"
_COMMITTED = ", ".join(repr(state.value) for state in COMMITTED)


def by_id(proposal_id: UUID) -> Proposal | None:
    return next(iter(sql.select(Proposal, "id = %s", proposal_id)), None)


def has_followers(proposal: Proposal) -> bool:
    return sql.exists(Proposal, "after_id = %s", proposal.pk)


def approved_for_customer(proposal: Proposal, most: int) -> list[tuple[int | None, str]]:
    """The amounts and currencies of the newest others."""
    condition, keys = (
        f"{_OF_THE_CUSTOMER} AND state IN ({_COMMITTED})",
        (proposal.customer_key, proposal.family, proposal.pk),
    )
    rows = sql.values(
        Proposal, ("amount_minor", "currency"), condition, *keys, after=f"ORDER BY created_at DESC LIMIT {most}"
    )
    return [(minor, currency) for minor, currency in rows]


def customer_has_rejected(proposal: Proposal) -> bool:
    keys = proposal.customer_key, proposal.family, proposal.pk
    return sql.exists(Proposal, f"{_OF_THE_CUSTOMER} AND state = 'rejected'", *keys)
