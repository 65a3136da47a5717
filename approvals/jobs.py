"""Tells a worker that something is due. Telling twice, or not at all, does no harm."""

from uuid import UUID

from infra.jobs.enqueue import enqueue

CARRY_OUT = "approvals.carry_out"
CHECK = "approvals.check"
LOOK_UP = "approvals.look_up"


def dispatch(tenant_id: int, connection_id: int, proposal_id: UUID | str) -> None:
    enqueue(CARRY_OUT, tenant_id, connection_id, str(proposal_id), queue="actions")


def dispatch_checks(tenant_id: int, connection_id: int, proposal_id: UUID | str) -> None:
    enqueue(CHECK, tenant_id, connection_id, str(proposal_id), queue="background")


def dispatch_lookup(tenant_id: int, connection_id: int, proposal_id: UUID | str) -> None:
    enqueue(LOOK_UP, tenant_id, connection_id, str(proposal_id), queue="background")
