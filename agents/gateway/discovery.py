"""Keeps the stored tools in step with what the servers offer."""

import threading
import time
from collections.abc import Collection
from concurrent import futures
from contextlib import ExitStack

from agents.models import Agent, Grant
from connectors.outcomes import Done, Outcome
from connectors.tool_results import Definition
from infra.db.connections import release_database
from tenants.audit import audit_log
from tenants.configuration import reconfiguring
from tenants.models import Connection, Tenant, Tool
from tenants.models.tool import LONGEST_NAME

MOST_TOOLS = 2000
FAILURE_SECONDS = 1  # Spares a server that is down, yet soon finds it when it is back.

Offered = dict[str, Definition]


class ToolListing:
    """One listing of a connection's tools, shared by everyone who asks while it is fresh."""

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


_listings: dict[int, ToolListing] = {}
_lock = threading.Lock()


def list_tools(
    tenant: Tenant, connections: Collection[Connection], *, age: float, wait: float | None = None
) -> list[ToolListing]:
    """Asks all servers at once, unless a listing is younger than `age` seconds. Returns the finished listings."""
    version = tenant.config_version
    with _lock:
        for connection in connections:
            last = _listings.get(connection.pk)
            if not (last and last.serves(version, age)):
                _listings[connection.pk] = ToolListing(connection, version)
        listings = [_listings[connection.pk] for connection in connections]
    if pending := [listing.future for listing in listings if not listing.future.done()]:
        release_database()
        futures.wait(pending, wait)
    return [listing for listing in listings if listing.future.done()]


def store(listings: Collection[ToolListing]) -> bool:
    """Stores listings that began at one version of one tenant's configuration, and have ended.

    Says whether the configuration has changed since, through them or through anything else.
    """
    with ExitStack() as turns:
        new: dict[ToolListing, Offered] = {}
        for listing in sorted(listings, key=lambda each: each.connection.pk):
            turns.enter_context(listing.storing)
            if not listing.is_stored and isinstance(outcome := listing.future.result(), Done):
                new[listing] = _usable(outcome.result)
        if first := next(iter(new), None):
            tenant_id, version = first.connection.tenant_id, first.config_version
            found = {each.connection.pk: offered for each, offered in new.items()}
            if changed := {pk: offered for pk, offered in found.items() if not _is_stored(pk, offered)}:
                _store(tenant_id, changed, version)
            has_news = not _is_current(tenant_id, version)
            for listing in new:
                listing.has_news, listing.is_stored = has_news, True
    return any(listing.has_news for listing in listings)


def discover(tenant: Tenant, connections: Collection[Connection]) -> dict[Connection, Outcome]:
    release_database()
    listings = [ToolListing(connection, tenant.config_version) for connection in connections]
    futures.wait([listing.future for listing in listings])
    store(listings)
    return {listing.connection: listing.future.result() for listing in listings}


def _usable(offered: Offered) -> Offered:
    names = [name for name in offered if 0 < len(name) <= LONGEST_NAME and name.isprintable() and " " not in name]
    return {name: offered[name] for name in names[:MOST_TOOLS]}


def _is_current(tenant_id: int, config_version: int) -> bool:
    return Tenant.objects.filter(pk=tenant_id, config_version=config_version).exists()


def _is_stored(connection_id: int, offered: Offered) -> bool:
    stored = Tool.objects.filter(connection=connection_id, offered__isnull=False)
    return dict(stored.values_list("name", "offered")) == offered


def _store(tenant_id: int, found: dict[int, Offered], config_version: int) -> None:
    with reconfiguring(tenant_id):
        # Another process may have stored a later listing. Asked once, since storing changes the version too.
        is_latest = _is_current(tenant_id, config_version)
        for connection in Connection.objects.filter(pk__in=found):  # Its reads may have changed during the listing.
            _store_tools(connection, found[connection.pk], may_lift_suspensions=is_latest)


def _store_tools(connection: Connection, offered: Offered, *, may_lift_suspensions: bool) -> None:
    """A tool is trusted as it is first seen."""
    tools, watched = {tool.name: tool for tool in Tool.objects.filter(connection=connection)}, _watched(connection)
    for name in tools.keys() | offered.keys():
        tool = tools.get(name) or Tool(tenant_id=connection.tenant_id, name=name, accepted=offered[name])
        if tool.offered != offered.get(name) and (may_lift_suspensions or not tool.is_suspended):
            before = audit_log.snapshot(tool)
            tool.connection, tool.offered = connection, offered.get(name)
            if tool.offered is not None and name not in watched:
                tool.accepted = tool.offered
            tool.save()
            audit_log.record_change(tool, before, by=f"the tool list of {connection.name}")


def _watched(connection: Connection) -> set[str]:
    """The tools that a change suspends."""
    if not connection.connector.defines_own_tools:
        return set()
    reads = connection.read_tools if Agent.objects.filter(reads=connection).exists() else []
    return {*reads, *Grant.objects.filter(connection=connection).values_list("tool", flat=True)}
