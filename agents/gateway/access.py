"""What one agent may call, worked out once for each version of the configuration. Nothing is granted by default."""

from collections.abc import Set
from functools import lru_cache

from agents.access.grants import granted_kinds
from agents.gateway import discovery
from agents.gateway.connection_tools import ConnectionTool, Held, Relayed
from agents.gateway.offers import Offer
from agents.gateway.own_tools import AnswerQuestion, GetProposal, Propose
from agents.gateway.schemas import listed_name
from agents.models import Agent, Grant
from approvals.tenant_config import config_of
from connectors.outcomes import CallError
from connectors.tool_results import Definition
from tenants.models import Connection

# How old, in seconds, Mehet's knowledge of a server's tools may be.
MAX_AGE_FOR_A_READ = 5
MAX_AGE = 1
LISTING_WAIT = 2  # Some clients give up after 5 s. A slower server is listed as it was last seen.


class Access:
    def __init__(self, agent: Agent) -> None:
        self.agent, self.config = agent, config_of(agent.tenant)
        self.granted = self._granted_tools()
        offers: list[Offer] = [Propose(kind) for kind in granted_kinds(agent, self.config).values()]
        for _name, (connection, tool_name, mode) in sorted(self.granted.items()):
            tool = self.config.tools.get((connection.pk, tool_name))
            if tool and tool.offered is not None:
                offers.append(Held(tool) if mode == Grant.Mode.APPROVAL else Relayed(tool, is_read=mode == "read"))
        if any(isinstance(offer, Propose | Held) for offer in offers):
            offers += [GetProposal(), *([AnswerQuestion()] if agent.answers_questions else [])]
        self.offers = {offer.name: offer for offer in offers}
        self._listed_as = {listed_name(name): name for name in (*self.granted, *self.offers)}

    def _granted_tools(self) -> dict[str, tuple[Connection, str, str]]:
        connections = self.config.connections
        granted = [
            (connections[pk], tool, "read")
            for pk in self.agent.reads.values_list("pk", flat=True)
            if pk in connections
            for tool in (*connections[pk].read_tools, *connections[pk].connector.own_read_tools)
        ]
        writes = Grant.objects.filter(agent=self.agent).values_list("connection", "tool", "mode")
        granted += [(connections[pk], tool, mode) for pk, tool, mode in writes if pk in connections]
        # Saving such a grant is refused. This holds even for one that got into the database some other way.
        return {
            f"{connection.name}__{tool}": (connection, tool, mode)
            for connection, tool, mode in granted
            if not self.config.kind_behind(connection, tool)
        }

    def name_behind(self, listed: str) -> str:
        return listed if listed in self.granted else self._listed_as.get(listed, listed)

    def is_read(self, name: str) -> bool:
        return name in self.granted and self.granted[name][2] == "read"

    def is_direct_write(self, name: str) -> bool:
        return name in self.granted and self.granted[name][2] == Grant.Mode.ALLOW

    def is_paused(self, name: str) -> bool:
        return self.is_direct_write(name) and (self.agent.tenant.is_paused or self.granted[name][0].is_paused)

    def definitions(self) -> dict[str, Definition]:
        offers = [
            o
            for o in self.offers.values()
            if not (isinstance(o, ConnectionTool) and (o.tool.is_suspended or o.why_not_listed))
        ]
        return {offer.name: offer.definition for offer in offers}

    def for_listing(self, *, patient: bool = False) -> "Access":
        """With `patient`, waits without a timeout for tools that were never listed."""
        wait = None if patient and self.granted.keys() - self.offers.keys() else LISTING_WAIT
        connections = {connection for connection, _tool, _mode in self.granted.values()}
        return self._after(
            discovery.list_tools(self.agent.tenant, connections, age=MAX_AGE, wait=wait), self.granted.keys()
        )

    def for_calling(self, name: str) -> tuple["Access", CallError | None]:
        """With that tool as its server defines it now, or with the reason why that is not known."""
        if name not in self.granted:
            return self, None
        connection, _tool, mode = self.granted[name]
        # A held call does not reach the server yet, so it need not wait long for it.
        wait = LISTING_WAIT if mode == Grant.Mode.APPROVAL else None
        listings = discovery.list_tools(
            self.agent.tenant, [connection], age=MAX_AGE_FOR_A_READ if mode == "read" else MAX_AGE, wait=wait
        )
        outcome = (
            listings[0].future.result() if listings else CallError("timeout", "Its tools were not listed in time.")
        )
        access = self._after(listings, {name})
        if access._destination(name) != self._destination(name):  # An admin changed it during the listing.
            return access.for_calling(name)
        return access, outcome if isinstance(outcome, CallError) else None

    def _destination(self, name: str) -> tuple[str, str] | None:
        granted = self.granted.get(name)
        return (granted[0].url, granted[0].encrypted_credentials) if granted else None

    def _after(self, listings: list[discovery.ToolListing], wanted: Set[str]) -> "Access":
        # A tool that is missing here may have been stored by another call's listing a moment ago.
        if discovery.store(listings) or wanted - self.offers.keys():
            return access_of(Agent.objects.select_related("tenant").get(pk=self.agent.pk))
        return self


@lru_cache(maxsize=1024)
def _cached(agent: Agent, config_version: int) -> Access:
    return Access(agent)


def access_of(agent: Agent) -> Access:
    """Call it with the agent's tenant in scope."""
    return _cached(agent, agent.tenant.config_version)
