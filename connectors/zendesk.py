"""Closes complaints in Zendesk.

Zendesk has no idempotency key for updates. So each attempt reads the ticket's stamp, looks for the
key in its audits, and only then writes, on condition that the stamp still stands.
"""

import re
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from connectors.base import Call, Connector
from connectors.network.address_guard import ANY
from connectors.network.client import TrackedTransport
from connectors.network.exchange import exchange
from connectors.outcomes import Ambiguous, Blocked, CallError, Done, NotTaken, Outcome, never_sent
from connectors.recipes import Recipe
from connectors.redaction import without_secrets
from connectors.settings import ClientId, ClientSecret, Settings
from connectors.tool_results import definition
from formats.messages import Message, edited

MARK = "mehet_key"
TOKEN_SECONDS, TOKEN_MARGIN_SECONDS = 1800, 60
PAGE_SIZE, MOST_PAGES = 25, 80
_TICKET = {"tool": "get_ticket", "arguments": {"id": "payload.complaint_id", "since": "string(proposed_at)"}}

_tokens: dict[tuple[str, ...], tuple[str, float]] = {}


class Troubled(Exception):
    def __init__(self, call_error: CallError) -> None:
        self.call_error = call_error


def _moment(text: Any) -> datetime:
    with suppress(TypeError, ValueError):
        if (moment := datetime.fromisoformat(text)).tzinfo:
            return moment
    raise Troubled(Blocked("bad_arguments", f"{text} is not a time with a zone, such as 2031-02-01T09:00:00Z."))


@dataclass(frozen=True)
class Ticket:
    path: str
    fields: dict[str, Any]
    requester: str | None
    audits: list[dict[str, Any]]

    def last_written_since(self, since: datetime) -> str | None:
        """When the customer, or someone in copy, last wrote. Zendesk's times are whole seconds."""
        customers = {self.fields["requester_id"], *(self.fields.get("collaborator_ids") or [])}
        moment = since.replace(microsecond=0)
        times = [
            audit["created_at"]
            for audit in self.audits
            for event in audit["events"]
            if event["type"] in ("Comment", "VoiceComment") and event.get("author_id") in customers
        ]
        return max((each for each in times if datetime.fromisoformat(each) >= moment), default=None)

    def update_under(self, key: str) -> Done | None:
        marked = [each for each in self.audits if ((each.get("metadata") or {}).get("custom") or {}).get(MARK) == key]
        return Done({"id": self.fields["id"], "audit_id": marked[0]["id"]}) if marked else None


class Api:
    def __init__(self, transport: TrackedTransport, url: str, credentials: Mapping[str, str]) -> None:
        self.transport, self.url, self.credentials = transport, url.rstrip("/"), credentials

    async def _exchange(self, method: str, path: str, headers: dict[str, str], **options: Any) -> Outcome:
        return await exchange(self.transport, method, self.url + path, headers, **options)

    async def token(self, *, renew: bool) -> str:
        owner = (self.url, *self.credentials.values())
        if renew or _tokens.get(owner, ("", 0))[1] < time.monotonic():
            grant = {"grant_type": "client_credentials", "scope": "read tickets:write", "expires_in": TOKEN_SECONDS}
            answer = await self._exchange("POST", "/oauth/tokens", {}, json=grant | dict(self.credentials))
            if not isinstance(answer, Done):
                raise Troubled(never_sent(answer))
            life = answer.result.get("expires_in") or TOKEN_SECONDS
            _tokens[owner] = answer.result["access_token"], time.monotonic() + life - TOKEN_MARGIN_SECONDS
        return _tokens[owner][0]

    async def request(self, method: str, path: str, **options: Any) -> Any:
        async def ask(*, renew: bool) -> Outcome:
            token = await self.token(renew=renew)
            answer = await self._exchange(method, path, {"Authorization": f"Bearer {token}"}, **options)
            if isinstance(answer, Done):
                return answer
            # The token is not among the connection's credentials, so nothing else would hide it.
            return replace(
                answer, message=edited(answer.message, partial(without_secrets, secrets=[token])), reply=None
            )

        answer = await ask(renew=False)
        if isinstance(answer, CallError) and answer.status == 401:
            answer = await ask(renew=True)
        if isinstance(answer, Done):
            return answer.result
        raise Troubled(answer if self.transport.sent else never_sent(answer))

    async def ticket(self, ticket_id: Any) -> Ticket:
        found = re.fullmatch(r"#?([0-9]+)", str(ticket_id))
        if found is None:
            raise Troubled(Blocked("bad_arguments", f"{ticket_id} is not the number of a Zendesk ticket."))
        path = f"/api/v2/tickets/{found[1]}"
        # The stamp comes first, so that an update that the audits miss makes it stale.
        answer = await self.request("GET", path, params={"include": "users"})
        names = {user["id"]: user["name"] for user in answer.get("users", [])}
        audits, query = [], {"page[size]": str(PAGE_SIZE)}
        for _page in range(MOST_PAGES):
            page = await self.request("GET", f"{path}/audits", params=query)
            audits += page["audits"]
            if not page["meta"]["has_more"]:
                return Ticket(path, answer["ticket"], names.get(answer["ticket"]["requester_id"]), audits)
            query["page[after]"] = page["meta"]["after_cursor"]
        raise Troubled(Blocked("too_long", "The ticket's history is too long to read."))


async def _facts(api: Api, call: Call) -> Outcome:
    since = _moment(call.arguments.get("since", "1970-01-01T00:00:00Z"))
    ticket = await api.ticket(call.arguments.get("id"))
    facts = {name: ticket.fields.get(name) for name in ("id", "subject", "status", "priority", "tags")}
    return Done(facts | {"requester": ticket.requester, "customer_wrote_at": ticket.last_written_since(since)})


async def _solve(api: Api, call: Call) -> Outcome:
    api.transport.acts = lambda request: request.method == "PUT"
    ticket, reply = await api.ticket(call.arguments["id"]), call.arguments.get("reply")
    if earlier := ticket.update_under(call.key):
        return earlier
    if at := ticket.last_written_since(_moment(call.arguments["approved_at"])):
        return Blocked("customer_wrote", Message("The customer wrote at {time}, after the approval.", time=at))
    if ticket.fields["status"] == "closed":
        return (
            Blocked("closed", Message("The ticket is closed, so it takes no reply."))
            if reply
            else Done({"id": ticket.fields["id"]})
        )
    update = {
        "status": "solved",
        "comment": {"body": reply or call.arguments["resolution"], "public": bool(reply)},
        "metadata": {MARK: call.key},
        "safe_update": True,
        "updated_stamp": ticket.fields["updated_at"],
    }
    try:
        answer = await api.request("PUT", ticket.path, json={"ticket": update})
    except Troubled as error:
        if error.call_error.status == 409:
            return NotTaken("ticket_changed", Message("The ticket changed just before the update."))
        if error.call_error.status == 429:
            # Zendesk kept nothing of it, so a later approval need not repeat this request, with its old time.
            return never_sent(error.call_error)
        raise
    if not (isinstance(answer, dict) and "ticket" in answer):
        return Ambiguous("cut_reply", Message("{name}'s answer could not be read.", name="Zendesk"))
    return Done({"id": ticket.fields["id"], "audit_id": (answer.get("audit") or {}).get("id")})


async def _find(api: Api, call: Call) -> Outcome:
    api.transport.acts = lambda request: False
    ticket = await api.ticket(call.arguments["id"])
    return ticket.update_under(call.key) or Blocked("not_found", "The ticket has no such update.")


async def _who(api: Api, call: Call) -> Outcome:
    await api.token(renew=True)  # A token kept from before would outlive a revoked secret.
    return Done(Message("It acts as {name}.", name=(await api.request("GET", "/api/v2/users/me"))["user"]["name"]))


class ZendeskSettings(Settings):
    client_id: ClientId = ""
    client_secret: ClientSecret = ""


class ZendeskConnector(Connector):
    label = "Zendesk"
    settings = ZendeskSettings
    own_read_tools = {
        "get_ticket": definition(
            "A ticket's status, and whether its requester has written since a time given in ISO 8601.",
            {"id": {"type": ["string", "integer"]}, "since": {"type": "string"}},
        )
    }
    can_look_up = is_always_idempotent = True
    recipe = Recipe(
        family="complaint_closure",
        tool="solve_ticket",
        route=("PUT", f"/api/v2/tickets/{ANY}"),
        arguments={
            "id": "payload.complaint_id",
            "resolution": "payload.resolution",
            "reply": "has(payload.reply) ? payload.reply : null",
            "approved_at": "string(approved_at)",
        },
        editable=["reply"],  # An update has one comment, so with a reply the resolution stays in Mehet.
        checks=[
            _TICKET
            | {
                "holds": "facts.customer_wrote_at == null",
                "ok": gettext_noop("No newer reply"),
                "message": gettext_noop("The customer wrote again at {customer_wrote_at}"),
                "show": ["subject", "status"],
                "customer_name": "facts.requester",
            },
            _TICKET
            | {
                "holds": '!(facts.status in ["solved", "closed"])',
                "message": gettext_noop("The ticket is {status} already"),
            },
        ],
    )

    def validate_credentials(self, credentials: Mapping[str, str]) -> None:
        super().validate_credentials(credentials)
        for name in self.credential_names:
            if name not in credentials:
                raise ValidationError({name: _("Zendesk needs the id and the secret of an OAuth client.")})

    def carries_key(self, call: Call) -> bool:
        return True

    async def send(self, transport: TrackedTransport, call: Call) -> Outcome:
        return await self._with_api(transport, call, _facts if call.tool == "get_ticket" else _solve)

    async def find(self, transport: TrackedTransport, call: Call) -> Outcome:
        return await self._with_api(transport, call, _find)

    async def probe(self, transport: TrackedTransport) -> Outcome:
        return await self._with_api(transport, Call(), _who)

    async def _with_api(
        self, transport: TrackedTransport, call: Call, use: Callable[[Api, Call], Awaitable[Outcome]]
    ) -> Outcome:
        try:
            return await use(Api(transport, self.connection.url, self.connection.credentials), call)
        except Troubled as error:
            return error.call_error
