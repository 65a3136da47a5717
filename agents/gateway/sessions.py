"""Gives each agent in each run a session of its own with a stateful MCP server.

Reads change nothing, so a session that had only reads is replaced in silence when it is lost. After a write, the
agent is told, since its next call might otherwise reach another store or account than it has picked.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from agents.models import Agent, ToolSession
from connectors.base import Session
from connectors.outcomes import CallError, Done, NotTaken
from connectors.tool_results import SESSION_LOST
from infra import encryption
from tenants.audit.audit_log import digest
from tenants.models import Connection

IDLE_AFTER_READS = timedelta(minutes=5)
IDLE_AFTER_A_WRITE = timedelta(hours=1)
# A model makes the calls of one answer without seeing their results, so each of them has to hear of a loss.
LOSS_IS_TOLD_FOR = timedelta(seconds=2)
INTERVAL_SECONDS = 10
BATCH = 500


def _destination(connection: Connection) -> str:
    return digest([connection.url, connection.credentials])


def _session_of(row: ToolSession) -> Session:
    return Session(row.session_id, row.protocol_version)


@dataclass
class RunSession:
    """As one call uses it."""

    agent: Agent
    run_id: int
    connection: Connection
    is_write: bool
    session: Session | None = None  # It stays None if the server turns out to keep no sessions.
    had_writes: bool = False

    @property
    def _rows(self) -> QuerySet[ToolSession]:
        return ToolSession.objects.filter(run=self.run_id, agent=self.agent.pk, connection=self.connection.pk)

    def take(self) -> CallError | None:
        if (row := self._rows.first()) is None:
            opened = self.connection.connector.open_session()
            if not isinstance(opened, Done) or opened.result is None:
                return None if isinstance(opened, Done) else opened
            row = self._store(Session(**opened.result))
        self.session, self.had_writes = _session_of(row), row.has_writes
        idle = IDLE_AFTER_A_WRITE if self.is_write or row.has_writes else IDLE_AFTER_READS
        usable = self._rows.filter(pk=row.pk, closes_at__isnull=False, destination=_destination(self.connection))
        if usable.update(closes_at=timezone.now() + idle, **({"has_writes": True} if self.is_write else {})):
            return None
        return self.replace()

    def replace(self) -> CallError | None:
        lost, self.session, now = self.session, None, timezone.now()
        row = self._rows.filter(session_id=lost and lost.id)
        if self.had_writes:
            row.filter(lost_at=None).update(lost_at=now, closes_at=None)
            if row.filter(lost_at__gte=now - LOSS_IS_TOLD_FOR).exists():
                return NotTaken(SESSION_LOST, "The run's session with the server has ended.")
        row.delete()
        return self.take()

    def _store(self, session: Session) -> ToolSession:
        values: dict[str, object] = {"tenant_id": self.agent.tenant_id, "destination": _destination(self.connection)}
        values |= {"session_id": session.id, "protocol_version": session.protocol_version}
        row, is_new = ToolSession.objects.get_or_create(
            run_id=self.run_id,
            agent_id=self.agent.pk,
            connection_id=self.connection.pk,
            defaults=values | {"closes_at": timezone.now() + IDLE_AFTER_READS},
        )
        if not is_new:  # A parallel call was first.
            self.connection.connector.start_closing(session)
        return row


def close_idle() -> None:
    """A row with writes stays as long as its run, so that a later call hears of the loss."""
    idle = ToolSession.of_all_tenants().filter(closes_at__lt=timezone.now())
    for row in idle.select_related("connection")[:BATCH]:
        if idle.filter(pk=row.pk).update(closes_at=None):
            with suppress(encryption.Unreadable):
                if row.destination == _destination(row.connection):
                    row.connection.connector.start_closing(_session_of(row))
            ToolSession.of_all_tenants().filter(pk=row.pk, has_writes=False).delete()
