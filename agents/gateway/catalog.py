"""Keeps the stored tools in step with what the servers offer."""

import threading
import time
from collections.abc import Collection
from concurrent import futures

from agents.models import Agent, Grant
from tenants import audit
from tenants.changes import reconfiguring
from tenants.connections.outcomes import Done, Outcome
from tenants.connections.tools import Definition
from tenants.models import Connection, Tenant, Tool
from tenants.models.tool import LONGEST_NAME
from tenants.working import release_database

MOST_TOOLS = 2000
FAILURE_SECONDS = 1  # Spares a server that is down, yet soon finds it when it is back.


class Listing:
    """One look at a connection's tools, shared by everyone who asks while it is fresh."""

    def __init__(self, connection: Connection, config_version: int) -> None:
        self.connection, self.config_version = connection, config_version
        self.ended_at: float | None = None
        self.is_stored = self.has_news = False
        self.storing = threading.Lock()
        self.future = connection.connector.start_listing()
        self.future.add_done_callback(lambda _: setattr(self, "ended_at", time.monotonic()))

    @property
    def age(self) -> float:
        return 0 if self.ended_at is None else time.monotonic() - self.ended_at

    @property
    def has_failed(self) -> bool:
        future = self.future
        return future.done() and bool(future.cancelled() or future.exception() or not isinstance(future.result(), Done))

    def serves(self, config_version: int, seconds: float) -> bool:
        if self.config_version != config_version:
            return False
        return self.ended_at is None or self.age < (min(seconds, FAILURE_SECONDS) if self.has_failed else seconds)

    @property
    def is_confirmation(self) -> bool:
        return self.is_stored and not self.has_news and isinstance(self.future.result(), Done)

    def store(self) -> bool:
        """Says whether it has changed the configuration, now or earlier."""
        with self.storing:
            if not self.is_stored:
                outcome = self.future.result()
                self.has_news = isinstance(outcome, Done) and store(self.connection, outcome.result)
                self.is_stored = True
        return self.has_news


_listings: dict[int, Listing] = {}
_lock = threading.Lock()


def look(
    tenant: Tenant, connections: Collection[Connection], *, age: float, wait: float | None = None
) -> list[Listing]:
    """Looks at all of them at once, unless that was done in the last `age` seconds. Returns those that ended."""
    with _lock:
        for connection in connections:
            if connection.pk not in _listings or not _listings[connection.pk].serves(tenant.config_version, age):
                _listings[connection.pk] = Listing(connection, tenant.config_version)
        listings = [_listings[connection.pk] for connection in connections]
    if pending := [listing.future for listing in listings if not listing.future.done()]:
        release_database()
        futures.wait(pending, wait)
    return [listing for listing in listings if listing.future.done()]


def last_look(connection_id: int) -> Listing:
    return _listings[connection_id]


def renew(last: Listing, new: Listing) -> None:
    """Puts a look that has ended in the place of the last. If a call has looked meanwhile, that one knows better."""
    with _lock:
        if _listings[last.connection.pk] is not last:
            return
        _listings[last.connection.pk] = new
    new.store()


def is_up_to_date(tenant: Tenant, connection: Connection, *, age: float) -> bool:
    """Whether a look in the last `age` seconds found the tools as they are stored. It never waits."""
    listing = _listings.get(connection.pk)
    return listing is not None and listing.is_confirmation and listing.serves(tenant.config_version, age)


def discover(connections: Collection[Connection]) -> dict[Connection, Outcome]:
    release_database()
    started = {connection: connection.connector.start_listing() for connection in connections}
    outcomes = {connection: future.result() for connection, future in started.items()}
    for connection, outcome in outcomes.items():
        if isinstance(outcome, Done):
            store(connection, outcome.result)
    return outcomes


def store(connection: Connection, offered: dict[str, Definition]) -> bool:
    """A tool is trusted as it is first seen. Says whether anything was new."""
    usable = [name for name in offered if 0 < len(name) <= LONGEST_NAME and name.isprintable() and " " not in name]
    offered = {name: offered[name] for name in usable[:MOST_TOOLS]}
    stored = Tool.objects.filter(connection=connection)
    if dict(stored.filter(offered__isnull=False).values_list("name", "offered")) == offered:
        return False
    with reconfiguring(connection.tenant_id):
        tools, watched = {tool.name: tool for tool in stored.all()}, _watched(connection)
        for name in tools.keys() | offered.keys():
            tool = tools.get(name) or Tool(tenant_id=connection.tenant_id, name=name, accepted=offered[name])
            if tool.offered != offered.get(name):
                before = audit.snapshot(tool)
                tool.connection, tool.offered = connection, offered.get(name)
                if tool.offered is not None and name not in watched:
                    tool.accepted = tool.offered
                tool.save()
                audit.record_change(tool, before, by=f"the tool list of {connection.name}")
    return True


def _watched(connection: Connection) -> set[str]:
    """The tools that a change suspends."""
    if not connection.connector.defines_own_tools:
        return set()
    reads = connection.read_tools if Agent.objects.filter(reads=connection).exists() else []
    return {*reads, *Grant.objects.filter(connection=connection).values_list("tool", flat=True)}
