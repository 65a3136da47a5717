"""The prepared SQL that every proposal goes through. The rest of the lifecycle calls these functions, or the ORM."""

from collections.abc import Iterable, Mapping
from typing import Any
from uuid import UUID

from django.db import connection

from approvals.models import Decision, Proposal
from infra.db import sql

# PostgreSQL evaluates a select list before it locks the row, so the order is subject, customer, row.
_SUBJECT = "COALESCE(NULLIF(subject_key, ''), repeat_digest)"
_LOCK = "CASE WHEN {1} <> '' THEN pg_advisory_xact_lock(hashtextextended('{0}' || {1}, tenant_id)) END"
_ADVISORY_LOCKS = f"{_LOCK.format('s', _SUBJECT)}, {_LOCK.format('c', 'customer_key')}"
# Adding 0 rules out the index of all that a proposer has sent, which a plan made for a young table would go on reading.
_UNSETTLED = "approvals_proposal WHERE tenant_id + 0 = :tenant AND proposer_id + 0 = :proposer AND settled_at IS NULL"
POSSIBLE_REPEATS = f"""
    SELECT id FROM {_UNSETTLED} AND repeat_digest = :digest
    UNION ALL
    SELECT id FROM {_UNSETTLED} AND subject = :subject AND (original_payload IS NOT NULL OR is_revised)
"""  # noqa: S608


def lock_subject_and_customer(new: Proposal) -> None:
    """For a proposal that is not stored yet."""
    if connection.vendor == "postgresql":
        row = "(VALUES (%s::bigint, %s, %s, %s)) AS new (tenant_id, subject_key, customer_key, repeat_digest)"
        values = [new.tenant_id, new.subject_key, new.customer_key, new.repeat_digest]
        sql.run(f"SELECT {_ADVISORY_LOCKS} FROM {row}", values)  # noqa: S608


def lock_old_and_new(proposal_id: UUID, subject_key: str, customer_key: str) -> None:
    """Each pair goes in the order of its keys, so that two such transactions cannot wait for each other."""
    if connection.vendor == "postgresql":
        pairs = {"s": f"{_SUBJECT}, new_subject", "c": "customer_key, new_customer"}
        locks = [
            _LOCK.format(kind, f"{pick}({pair})") for kind, pair in pairs.items() for pick in ("LEAST", "GREATEST")
        ]
        rows = "approvals_proposal, (VALUES (%s, %s)) AS found (new_subject, new_customer) WHERE id = %s"
        sql.run(f"SELECT {', '.join(locks)} FROM {rows}", [subject_key, customer_key, proposal_id])  # noqa: S608


def lock_proposal(proposal_id: UUID) -> Proposal:
    """Locks its subject, its customer and its row."""
    if not (found := sql.select_locked(Proposal, "id = %s", proposal_id, first=_ADVISORY_LOCKS)):
        raise Proposal.DoesNotExist
    return found[0]


def lock_daily_limits(tenant_id: int, member_ids: Iterable[int]) -> None:
    """After the proposal's locks, and in the order of the ids."""
    for pk in sorted(member_ids) if connection.vendor == "postgresql" else ():
        sql.run("SELECT pg_advisory_xact_lock(hashtextextended(%s, %s))", [f"m{pk}", tenant_id])


def lock_followers(proposal: Proposal) -> list[Proposal]:
    return sql.select_locked(Proposal, "after_id = %s AND state IN ('pending', 'approved')", proposal.pk)


def insert(row: Proposal | Decision) -> None:
    sql.insert(row)


def update_if_unchanged(proposal: Proposal, values: Mapping[str, Any]) -> bool:
    return sql.update(Proposal, values, "id = %s AND sequence = %s", proposal.pk, proposal.sequence) == 1


def standing_approvals(proposal: Proposal) -> list[Decision]:
    if proposal.sequence == 1:  # It has never changed.
        return []
    condition = "proposal_id = %s AND verdict = 'approve' AND NOT voided"
    return sql.select(Decision, condition, proposal.pk, after="ORDER BY id")


def is_subject_executing(proposal: Proposal) -> bool:
    return sql.exists(Proposal, "subject_key = %s AND state = 'executing'", proposal.subject_key)


def with_same_idempotency_key(new: Proposal) -> Proposal | None:
    # The last term is written as the partial index has it, or the index would not be used.
    condition = "proposer_id = %s AND idempotency_key = %s AND NOT (idempotency_key = '')"
    return next(iter(sql.select(Proposal, condition, new.proposer_id, new.idempotency_key)), None)


def possible_repeats(new: Proposal) -> list[Proposal]:
    """The proposer's unsettled proposals that have the same payload, or a changed one on the same subject."""
    # In two steps, since a join that was planned for a young table goes on reading every row.
    found = sql.run_named(
        POSSIBLE_REPEATS,
        {"tenant": new.tenant_id, "proposer": new.proposer_id, "digest": new.repeat_digest, "subject": new.subject},
    )
    return list(Proposal.objects.filter(pk__in=[pk for (pk,) in found])) if found else []
