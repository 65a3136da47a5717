"""What every connector offers."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django_stubs_ext import StrOrPromise

from connectors.endpoint import Endpoint
from connectors.failures import error_from_exception, safe_to_relay, safe_to_store
from connectors.network.address_guard import ANY, normalised_address
from connectors.network.client import TrackedTransport
from connectors.network.rehearsal import RehearsalTransport
from connectors.outcomes import Blocked, Done, Indeterminate, Outcome
from connectors.recipes import Recipe
from connectors.redaction import is_secret_header, keys_in
from connectors.refund_listing import Query
from connectors.settings import Settings, plain_values
from connectors.tool_results import TOO_LARGE, UNREADABLE, Definition, result_of
from infra import encryption, event_loops

Exchange = Callable[[TrackedTransport], Awaitable[Outcome]]


@dataclass(frozen=True)
class Call:
    """An exact request. It is stored as JSON, so that a retry sends the same again."""

    key: str = ""
    tool: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)
    body: str = ""
    errors_are_refusals: bool = False
    traceparent: str = ""
    location: str = ""  # For a poll: the address that the target gave, which is fetched in place of a tool.
    definition: Definition | None = None  # For a held call: it is sent only if its server still defines the tool so.


@dataclass(frozen=True)
class Session:
    """What any process needs in order to go on in a server's session."""

    id: str
    protocol_version: str


class Connector(ABC):
    """A subclass writes the coroutines that take a transport. Callers use the wrappers, which add the timeout and
    hide credentials: `act` or `read` for `send`, `test` for `probe`, `look_up` for `find`, `relay` for `forward`.
    """

    label: ClassVar[StrOrPromise]
    settings: ClassVar[type[Settings]] = Settings
    has_tools: ClassVar[bool] = True
    acts: ClassVar[bool] = True
    default_timeout: ClassVar[int] = 15
    defines_own_tools: ClassVar[bool] = False  # The other end writes their descriptions, and can change them.
    # For a connector that knows its service:
    default_url: ClassVar[str] = ""
    recipes: ClassVar[dict[str, Recipe]] = {}  # By the built-in kind that each carries out.
    own_read_tools: ClassVar[dict[str, Definition]] = {}
    is_always_idempotent: ClassVar[bool] = False
    can_look_up: ClassVar[bool] = False
    lists_refunds: ClassVar[bool] = False

    def __init__(self, connection: Endpoint) -> None:
        self.connection = connection

    @property
    def credential_names(self) -> list[str]:
        return [name for name, setting in self.settings.declared().items() if setting.input.is_secret]

    @abstractmethod
    async def send(self, transport: TrackedTransport, call: Call) -> Outcome:
        """May raise: the transport knows whether anything was sent."""

    @abstractmethod
    async def probe(self, transport: TrackedTransport) -> Outcome:
        """Tries the connection without changing anything. The result is a sentence."""

    @abstractmethod
    def carries_key(self, call: Call) -> bool:
        """Whether the idempotency key really reaches the target."""

    async def find(self, transport: TrackedTransport, call: Call) -> Outcome:
        """Done if it took effect, Refused if it failed, Pending if it is under way, and Indeterminate if it is stuck.

        All else says nothing.
        """
        return Blocked("not_found", "This type of connection cannot be asked.")

    async def refund_page(self, transport: TrackedTransport, query: Query) -> Outcome:
        """One request's worth of the provider's refunds. `connectors.refund_listing` describes query and result."""
        return Blocked("not_found", "This type of connection cannot be asked.")

    async def list_tools(self, transport: TrackedTransport) -> Outcome:
        """The result maps each name to its definition."""
        return Done(self.own_read_tools)

    async def forward(self, transport: TrackedTransport, call: Call, session: Session | None) -> Outcome:
        """As `send`, for an agent. The result is an MCP result."""
        outcome = await self.send(transport, call)
        if not isinstance(outcome, Done):
            return outcome
        reply = outcome.reply
        if reply is None or not (outcome.result is None or outcome.result is reply.body):
            return Done(result_of(outcome.result))
        if reply.text is None and outcome.result is None:
            return Indeterminate(UNREADABLE, "The reply is not text, in UTF-8 or in a charset that it declares.")
        empty = f"It answered {reply.status}, with no body." if outcome.result is None else ""
        return Done(result_of(outcome.result, reply.text or empty))

    @property
    def keeps_sessions(self) -> bool:
        """Whether the other end remembers things between calls, as far as its last listing showed."""
        return False

    async def begin_session(self, transport: TrackedTransport) -> Outcome:
        """The result is a `Session` as a dict, or None if the other end gave none."""
        return Done(None)

    async def end_session(self, transport: TrackedTransport, session: Session) -> Outcome:
        return Done(None)

    def validate(self) -> None:
        declared = self.settings.declared()
        for name in plain_values(self.connection):
            if name not in declared:
                raise ValidationError({name: _("A connection of this type does not use it.")})
        # The secrets are set afterwards, and `validate_credentials` then checks the whole.
        self.settings.check(self.connection, {}, only=declared.keys() - self.credential_names)

    def validate_use(self, tool: str, arguments: Mapping[str, object]) -> None:  # noqa: B027
        """Refuses a tool and arguments that could never work, where that is known without asking."""

    def objection_to(self, call: Call) -> str:
        """Why the action could never be sent, where that is known without asking."""
        return ""

    def messages_in(self, facts: Any) -> list[dict[str, str]]:
        """What a read's answer holds of the talk with the customer, each with `from`, `text` and `at`."""
        return []

    def secrets(self) -> list[str]:
        credentials = self.connection.credentials
        # OAuth makes a client's id public, and it is often a plain word that records hold too.
        secrets = [
            *(value for name, value in credentials.items() if name != "client_id"),
            *keys_in(self.connection.url),
        ]
        for name, setting in self.settings.declared().items():
            if setting.input.is_address:
                secrets += keys_in(self.connection.options.get(name, ""))
            elif setting.is_mapping and name in credentials:
                secrets += [
                    value for key, value in json.loads(credentials[name]).items() if is_secret_header(key, value)
                ]
        return secrets

    def validate_credentials(self, credentials: Mapping[str, str]) -> None:
        for name, value in credentials.items():
            if name not in self.credential_names:
                raise ValidationError({name: _("A connection of this type does not use it.")})
            if not (value.isascii() and value.isprintable()):
                raise ValidationError({name: _("Use only printable ASCII characters, on one line.")})
        self.settings.check(self.connection, credentials)

    def act(self, call: Call) -> Outcome:
        return self._run(lambda transport: self.send(transport, call), reuse=self.is_idempotent(call))

    def read(self, call: Call) -> Outcome:
        return event_loops.wait_for(self._read(call))

    def read_all(self, calls: Sequence[Call]) -> list[Outcome]:
        """Makes the calls at the same time."""

        async def together() -> list[Outcome]:
            return await asyncio.gather(*map(self._read, calls))

        return event_loops.wait_for(together())

    async def _read(self, call: Call) -> Outcome:
        call = replace(call, errors_are_refusals=True)
        return await self._bounded(lambda transport: self.send(transport, call), reuse=True)

    def rehearse(self, call: Call) -> Outcome:
        """The result is the text of the request that `act` would send."""
        rehearsal = self._bounded(lambda transport: self.send(transport, call), reuse=True, over=RehearsalTransport)
        return event_loops.wait_for(rehearsal)

    async def relay(self, call: Call, session: Session | None = None) -> Outcome:
        async def forward(transport: TrackedTransport) -> Outcome:
            try:
                return await self.forward(transport, call, session)
            finally:
                if transport.is_too_large:
                    transport.outcome = Indeterminate(TOO_LARGE, "The reply is larger than 1 MiB.")

        return await self._bounded(forward, reuse=self.is_read(call.tool), made_safe=safe_to_relay)

    def open_session(self) -> Outcome:
        return self._run(self.begin_session, reuse=True)

    def start_closing(self, session: Session) -> Future[Outcome]:
        return event_loops.start(self._bounded(lambda transport: self.end_session(transport, session), reuse=True))

    def start_listing(self) -> Future[Outcome]:
        return event_loops.start(self._bounded(self.list_tools, reuse=True))

    def is_read(self, tool: str) -> bool:
        return tool in self.own_read_tools or (self.has_tools and tool in self.connection.read_tools)

    def look_up(self, call: Call) -> Outcome:
        return self._run(lambda transport: self.find(transport, call), reuse=True)

    def list_refunds(self, query: Query) -> Outcome:
        return self._run(lambda transport: self.refund_page(transport, query), reuse=True)

    def recipe_of(self, tool: str) -> Recipe | None:
        return next((recipe for recipe in self.recipes.values() if recipe.tool == tool), None)

    def address_of(self, tool: str) -> tuple[str, ...]:
        """Method, address and tool, by which two connections that lead to the same action are recognised."""
        if recipe := self.recipe_of(tool):
            method, path = recipe.route
            return method, *normalised_address(self.connection.url.rstrip("/") + path), recipe.mutation or ANY
        return "POST", *normalised_address(self.connection.url), tool

    def test(self) -> Outcome:
        async def probe_afresh(transport: TrackedTransport) -> Outcome:
            if transport.authorizer:  # A token that was kept would outlive a revoked secret.
                transport.authorizer.forget_token()
            return await self.probe(transport)

        return self._run(probe_afresh, reuse=False)

    def is_idempotent(self, call: Call) -> bool:
        return (self.connection.idempotent or self.is_always_idempotent) and self.carries_key(call)

    def _run(self, exchange: Exchange, *, reuse: bool) -> Outcome:
        return event_loops.wait_for(self._bounded(exchange, reuse=reuse))

    async def _bounded(
        self,
        exchange: Exchange,
        *,
        reuse: bool,
        over: type[TrackedTransport] = TrackedTransport,
        made_safe: Callable[[Outcome, list[str]], Outcome] = safe_to_store,
    ) -> Outcome:
        """Within the timeout, and with every failure as an outcome."""
        transport = over(reuse=reuse, timeout=self.connection.timeout_seconds)
        try:
            secrets = self.secrets()
        except encryption.Unreadable as error:
            return Blocked("credentials_unreadable", str(error))
        try:
            transport.authorizer = self.settings.of(self.connection).grant(self.connection.url)
            async with asyncio.timeout(transport.timeout):
                outcome = await exchange(transport)
        except Exception as error:
            outcome = error_from_exception(error, transport)
        if transport.token_error and not (transport.sent or isinstance(outcome, Done)):
            outcome = transport.token_error
        return made_safe(transport.outcome or outcome, secrets + transport.tokens)
