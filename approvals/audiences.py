"""Whose queues show a proposal. Proposals with the same audience share a key, by which an index finds them."""

import hashlib
from collections.abc import Iterable

from infra.db import sql
from tenants.models import Member

EVERYONE = "*"
_PENDING = "FROM approvals_proposal WHERE tenant_id = :tenant AND state = 'pending' AND audience_key"
# It jumps through the index from one key to the next, so it reads one row for each audience.
IN_THE_QUEUE = f"""
    SELECT found, (SELECT audience {_PENDING} >= found ORDER BY audience_key LIMIT 1) FROM (
        WITH RECURSIVE keys (found) AS (
            SELECT CAST(0 AS BIGINT)
            UNION ALL
            SELECT (SELECT MIN(audience_key) {_PENDING} > found) FROM keys WHERE found IS NOT NULL
        ) SELECT found FROM keys
    ) AS keys WHERE found > 0
"""  # noqa: S608


def audience_mark(member_id: int) -> str:
    return f",{member_id},"


def audience_of(member_ids: Iterable[int]) -> str:
    return "".join(map(audience_mark, sorted(member_ids)))


def audience_key(audience: str) -> int:
    """An audience itself can be too long for an index."""
    return 0 if audience == EVERYONE else int.from_bytes(hashlib.sha256(audience.encode()).digest()[:7]) + 1


def audience_keys_of(member: Member) -> list[int]:
    """Those of the pending proposals that the member's queue shows."""
    found, mark = sql.run_named(IN_THE_QUEUE, {"tenant": member.tenant_id}), audience_mark(member.pk)
    return [audience_key(EVERYONE), *(key for key, audience in found if mark in audience)]
