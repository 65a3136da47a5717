"""The filters of an agent's list of proposals, and the cursor that carries them to the next page."""

from collections.abc import Iterator
from urllib.parse import parse_qsl, urlencode

from django.db.models import F, QuerySet
from django.http import QueryDict
from django.utils.http import urlsafe_base64_decode, urlsafe_base64_encode

from agents.models import Agent
from approvals.errors import Invalid
from approvals.kinds import BUILT_IN
from approvals.kinds.tool_call import TOOL_CALL
from approvals.models import Proposal, State
from approvals.paging import NEWEST_FIRST
from approvals.tenant_config import TenantConfig
from formats.ids import id_key

FILTERS = ("state", "subject", "customer", "kind")
PARAMETERS = (*FILTERS, "cursor", "limit")


def page_of(agent: Agent, query: QueryDict, size: int, config: TenantConfig) -> tuple[list[Proposal], str | None]:
    """The page that `query` asks for, and the next one's cursor."""
    Invalid.raise_any(_faults_in(query))
    filters = _normalized({name: str(query[name]) for name in FILTERS if name in query})
    position, _dot, packed = query.get("cursor", "").partition(".")
    if packed:
        carried = _unpacked(packed)
        if not filters.items() <= carried.items():
            raise Invalid([("cursor", "It belongs to a list with other filters.")])
        filters = carried
    proposals = _matching(agent, filters, config).prefetch_related("decisions")
    page, next_cursor = NEWEST_FIRST.page(proposals, position, size)
    if next_cursor and filters:
        next_cursor += "." + urlsafe_base64_encode(urlencode(filters).encode())
    return page, next_cursor


def _faults_in(query: QueryDict) -> Iterator[tuple[str, str]]:
    """A filter that was ignored would return other customers' proposals as if they matched."""
    for name, values in query.lists():
        if name not in PARAMETERS:
            yield name, f"There is no such parameter. Use: {', '.join(PARAMETERS)}."
        elif len(values) > 1:
            yield name, "This parameter is given twice."


def _normalized(given: dict[str, str]) -> dict[str, str]:
    filters = {name: id_key(value) if name in ("subject", "customer") else value for name, value in given.items()}
    if filters.get("state") == "":
        del filters["state"]
    Invalid.raise_any((name, "Must not be empty.") for name, value in filters.items() if not value)
    return filters


def _unpacked(packed: str) -> dict[str, str]:
    try:
        carried = dict(parse_qsl(urlsafe_base64_decode(packed).decode(), strict_parsing=True))
    except ValueError:
        carried = {}
    if not carried or not carried.keys() <= set(FILTERS):
        raise Invalid([("cursor", "Pass a next_cursor just as you received it.")])
    return _normalized(carried)


def _matching(agent: Agent, filters: dict[str, str], config: TenantConfig) -> QuerySet[Proposal]:
    proposals = _with_ids(agent, filters)
    if state := filters.get("state"):
        if state not in State.values:
            raise Invalid([("state", f"Must be one of: {', '.join(State.values)}.")])
        proposals = proposals.filter(state=state)
    if name := filters.get("kind"):
        kinds = [kind.pk for kind in config.kinds.values() if kind.name == name]
        if not kinds and name not in (*BUILT_IN, TOOL_CALL):
            raise Invalid([("kind", "There is no such kind.")])
        proposals = proposals.filter(kind__in=kinds)
    return proposals


def _with_ids(agent: Agent, filters: dict[str, str]) -> QuerySet[Proposal]:
    keys = {f"{name}_key": filters[name] for name in ("subject", "customer") if name in filters}
    if not keys:
        return Proposal.objects.filter(proposer=agent.pk)
    # To save a sort, SQLite would walk the index of all the agent's or the tenant's proposals. Adding zero hides both
    # indexes, so that it uses the id's own.
    hidden = Proposal.of_all_tenants().alias(agent_pk=F("proposer") + 0, tenant_pk=F("tenant") + 0)
    return hidden.filter(agent_pk=agent.pk, tenant_pk=agent.tenant_id, **keys)
