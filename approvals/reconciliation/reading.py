"""Reads the providers' refunds, one request at a time. Between two requests it can be stored as JSON."""

from typing import Any, Self
from uuid import UUID

from pydantic import BaseModel

from approvals.models import Proposal, State
from approvals.reconciliation import records
from approvals.reconciliation.records import Listed, Period
from approvals.reconciliation.report import Gap
from approvals.tenant_config import TenantConfig
from connectors.outcomes import Blocked, CallError, Done, Refused
from connectors.refund_listing import Query
from formats.messages import Message, from_json
from tenants.models import Connection

MOST_REFUNDS = 50_000  # The reading is stored whole, every few seconds.
MOST_FAILURES, MOST_THROTTLES = 3, 20  # In a row.
LONGEST_PAUSE = 60.0


class Request(BaseModel):
    connection_id: int
    query: Query
    proposal_id: UUID | None = None  # Set if it looks for one proposal's refund, and not for the period's.


class Reading(BaseModel):
    period: Period
    connections: dict[int, str]
    requests: list[Request] = []
    failures: int = 0  # Of the first request.
    refunds: dict[str, Listed] = {}
    gaps: list[Gap] = []
    unlisted: set[int] = set()  # The connections whose listing broke off.
    # The proposals for which the provider has shown all that it has. None until the period has been listed.
    searched: set[UUID] | None = None

    @classmethod
    def start(cls, config: TenantConfig, period: Period) -> Self:
        providers = records.providers_of(config)
        reading = cls(period=period, connections={each.pk: each.name for each in providers})
        claimed = records.claimed_in(period)
        for removed in Connection.objects.filter(is_active=False, pk__in=claimed.values("connection")):
            if removed.connector.lists_refunds:
                reading.note_gap(removed.name, Message("{tool} was removed", tool=removed.name))
        # A seller's refunds are listed only in the seller's own account.
        known = (claimed | records.refunds().filter(is_on_hold=True)).filter(connection__in=providers)
        accounts = {(each.connection_id, records.arguments_of(each, config).get("account")) for each in known}
        for connection_id, account in sorted(accounts | {(each.pk, None) for each in providers}, key=str):
            query = period.model_dump(mode="json") | ({"account": account} if account else {})
            reading.requests.append(Request(connection_id=connection_id, query=query))
        return reading

    def note_gap(self, connection: str, cause: str) -> None:
        if (gap := Gap(connection=connection, cause=cause)) not in self.gaps:
            self.gaps.append(gap)

    def step(self, config: TenantConfig) -> float | None:
        """Makes one request. Returns the seconds to wait before the next step, or None if all has been read."""
        if not self.requests and self.searched is None:
            self._search_for_the_rest(config)
        if not self.requests:
            return None
        request = self.requests[0]
        connection = config.connections.get(request.connection_id)
        if connection is None or not connection.connector.lists_refunds:
            self._give_up(request, Message("{tool} was removed", tool=self.connections[request.connection_id]))
        elif len(self.refunds) >= MOST_REFUNDS:
            self._give_up(request, Message("It has more than {most} refunds. Choose fewer days.", most=MOST_REFUNDS))
        elif isinstance(answer := connection.connector.list_refunds(request.query), Done):
            self._take(request, connection, answer.result)
        else:
            return self._retry_or_give_up(request, answer)
        return 0

    def _take(self, request: Request, connection: Connection, page: dict[str, Any]) -> None:
        if request.query in page["more"]:
            self._give_up(request, Message("{name}'s answer could not be read.", name=connection.name))
            return
        self.failures = 0
        self.requests[:1] = [request.model_copy(update={"query": query}) for query in page["more"]]
        for refund in page["refunds"]:  # Two connections may lead to one account.
            self.refunds[f"{connection.url} {refund['id']}"] = Listed(connection_id=connection.pk, **refund)
        for cause in page["gaps"]:
            self.note_gap(connection.name, from_json(cause))
            self._doubt(request)

    def _retry_or_give_up(self, request: Request, error: CallError) -> float:
        self.failures += 1
        if isinstance(error, Refused | Blocked):  # It may be about one account or payment, so the others go on.
            self._give_up(request, error.message, alone=True)
        elif self.failures >= (MOST_THROTTLES if error.code == "rate_limited" else MOST_FAILURES):
            self._give_up(request, error.message)
        else:
            return min(max(error.retry_after, self.failures), LONGEST_PAUSE)
        return 0

    def _give_up(self, request: Request, cause: str, *, alone: bool = False) -> None:
        self.note_gap(self.connections[request.connection_id], cause)
        self.failures, kept = 0, []
        for each in self.requests:
            if each is request or (not alone and each.connection_id == request.connection_id):
                self._doubt(each)
            else:
                kept.append(each)
        self.requests = kept
        if request.proposal_id is None:
            self.unlisted.add(request.connection_id)

    def _doubt(self, request: Request) -> None:
        if self.searched and request.proposal_id:
            self.searched.discard(request.proposal_id)

    def _search_for_the_rest(self, config: TenantConfig) -> None:
        """A refund may have been made before the midnight after which Mehet heard of it, so each is asked for."""
        self.searched = set()
        owned = [(refund, owner) for refund, owner in records.with_owners(self.refunds.values()) if owner]
        seen = {owner.pk for refund, owner in owned if records.is_latest_attempt(refund, owner)}
        retried = [owner for _refund, owner in owned if owner.state in (State.EXECUTED, State.UNKNOWN)]
        for proposal in dict.fromkeys([*records.claimed_in(self.period), *retried]):
            if proposal.pk not in seen and proposal.connection_id in self.connections.keys() - self.unlisted:
                self.searched.add(proposal.pk)
                if query := _query_for(proposal, config):
                    self.requests.append(
                        Request(connection_id=proposal.connection_id, query=query, proposal_id=proposal.pk)
                    )


def _query_for(proposal: Proposal, config: TenantConfig) -> Query:
    if arguments := records.arguments_of(proposal, config):
        return {"action": arguments, "account": arguments.get("account")}
    return {"id": proposal.reference} if proposal.reference else {}
