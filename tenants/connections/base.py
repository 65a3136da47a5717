"""What every connector offers, and the handling of time and failure that they share."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

import httpx2
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django_stubs_ext import StrOrPromise

from tenants import background, encryption
from tenants.connections.addresses import ANY, AddressRefused, place_of
from tenants.connections.outcomes import Ambiguous, Blocked, Done, NotTaken, Outcome, Trouble
from tenants.connections.recipes import Recipe
from tenants.connections.tools import Definition, result_of
from tenants.connections.wire import ReplyTooLarge, Wire
from tenants.storable import clean_text, made_storable

if TYPE_CHECKING:
    from tenants.models import Connection

Exchange = Callable[[Wire], Awaitable[Outcome]]

LONGEST_MESSAGE = 500
SHORTEST_SECRET = 8


@dataclass(frozen=True)
class Call:
    """An exact request. It is stored as JSON, so that a retry sends the same again."""

    key: str = ""
    tool: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)
    body: str = ""
    errors_are_refusals: bool = False
    traceparent: str = ""


class Connector(ABC):
    label: ClassVar[StrOrPromise]
    credential_names: ClassVar[tuple[str, ...]]
    has_tools: ClassVar[bool] = True
    acts: ClassVar[bool] = True
    default_timeout: ClassVar[int] = 15
    defines_own_tools: ClassVar[bool] = False  # The other end writes their descriptions, and can change them.
    # For a connector that knows its service:
    default_url: ClassVar[str] = ""
    recipe: ClassVar[Recipe | None] = None
    own_read_tools: ClassVar[dict[str, Definition]] = {}
    is_always_idempotent: ClassVar[bool] = False
    can_look_up: ClassVar[bool] = False
    may_fail_late: ClassVar[bool] = False

    def __init__(self, connection: "Connection") -> None:
        self.connection = connection

    @abstractmethod
    async def send(self, wire: Wire, call: Call) -> Outcome:
        """May raise: the wire knows whether anything was sent."""

    @abstractmethod
    async def probe(self, wire: Wire) -> Outcome:
        """Tries the connection without changing anything. The result is a sentence."""

    @abstractmethod
    def carries_key(self, call: Call) -> bool:
        """Whether the idempotency key really reaches the target."""

    async def find(self, wire: Wire, call: Call) -> Outcome:
        """Done if the call took effect, Refused if the target says that it failed, and else any other trouble."""
        return Blocked("not_found", "This type of connection cannot be asked.")

    async def list_tools(self, wire: Wire) -> Outcome:
        """The result maps each name to its definition."""
        return Done(self.own_read_tools)

    async def forward(self, wire: Wire, call: Call) -> Outcome:
        """As `send`, for an agent. The result is an MCP result."""
        outcome = await self.send(wire, call)
        return Done(result_of(outcome.result)) if isinstance(outcome, Done) else outcome

    def validate(self) -> None:
        if self.connection.api and self.acts:
            raise ValidationError({"api": _("A connection of this type does not use it.")})
        if self.connection.operations:
            raise ValidationError({"operations": _("A connection of this type does not use it.")})
        if self.connection.read_tools and (self.recipe or not self.has_tools):
            raise ValidationError({"read_tools": _("A connection of this type does not use it.")})

    def validate_use(self, tool: str, arguments: Mapping[str, object]) -> None:  # noqa: B027
        """Refuses a tool and arguments that could never work, where that is known without asking."""

    def secrets(self) -> list[str]:
        return list(self.connection.credentials.values())

    def validate_credentials(self, credentials: Mapping[str, str]) -> None:
        for name, value in credentials.items():
            if name not in self.credential_names:
                raise ValidationError({name: _("A connection of this type does not use it.")})
            if not (value.isascii() and value.isprintable()):
                raise ValidationError({name: _("Use only printable ASCII characters, on one line.")})

    def act(self, call: Call) -> Outcome:
        return self._run(lambda wire: self.send(wire, call), reuse=self.is_idempotent(call))

    def read(self, call: Call) -> Outcome:
        return self._run(lambda wire: self.send(wire, replace(call, errors_are_refusals=True)), reuse=True)

    async def relay(self, call: Call) -> Outcome:
        return await self._bounded(lambda wire: self.forward(wire, call), reuse=self.is_read(call.tool))

    def start_listing(self) -> Future[Outcome]:
        return background.start(self._bounded(self.list_tools, reuse=True))

    def is_read(self, tool: str) -> bool:
        return tool in self.own_read_tools or (self.has_tools and tool in self.connection.read_tools)

    def look_up(self, call: Call) -> Outcome:
        return self._run(lambda wire: self.find(wire, call), reuse=True)

    def address_of(self, tool: str) -> tuple[str, ...]:
        """Method, place and tool, by which two connections that lead to the same action are recognised."""
        if self.recipe and tool == self.recipe.tool:
            return self.recipe.route[0], *place_of(self.connection.url.rstrip("/") + self.recipe.route[1]), ANY
        return "POST", *place_of(self.connection.url), tool

    def test(self) -> Outcome:
        return self._run(self.probe, reuse=False)

    def is_idempotent(self, call: Call) -> bool:
        return (self.connection.idempotent or self.is_always_idempotent) and self.carries_key(call)

    def _run(self, exchange: Exchange, *, reuse: bool) -> Outcome:
        return background.wait_for(self._bounded(exchange, reuse=reuse))

    async def _bounded(self, exchange: Exchange, *, reuse: bool) -> Outcome:
        """Within the time-out, and with every failure as an outcome."""
        wire = Wire(reuse=reuse, timeout=self.connection.timeout_seconds)
        try:
            secrets = self.secrets()
        except encryption.Unreadable as error:
            return Blocked("credentials_unreadable", str(error))
        try:
            async with asyncio.timeout(wire.timeout):
                outcome = await exchange(wire)
        except Exception as error:
            outcome = trouble_of_error(error, wire)
        return safe_to_store(wire.outcome or outcome, secrets)


def first_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def trouble_of_error(error: Exception, wire: Wire) -> Trouble:
    cause = first_cause(error)
    if isinstance(cause, TimeoutError | httpx2.TimeoutException):
        code, what = "timeout", f"no answer came within {wire.timeout:g} s"
    elif isinstance(cause, httpx2.ConnectError | AddressRefused | ReplyTooLarge):
        code, what = "cut_reply", str(cause).rstrip(".")
    else:  # The text of other errors can quote a header.
        code, what = "cut_reply", f"the reply was cut off or unreadable ({type(cause).__name__})"
    if wire.sent:
        return Ambiguous(code, f"The request was sent, but {what}.")
    if isinstance(cause, AddressRefused):
        return Blocked("address_refused", str(cause))
    return NotTaken("unreachable", f"Could not reach the target: {what}.")


def safe_to_store(outcome: Outcome, secrets: list[str]) -> Outcome:
    """Targets echo credentials in their replies, and send characters that no database takes."""

    def hidden(value: Any) -> Any:
        if isinstance(value, dict):
            return {hidden(key): hidden(item) for key, item in value.items()}
        if isinstance(value, list):
            return [hidden(item) for item in value]
        if isinstance(value, str):
            for secret in secrets:
                if len(secret) >= SHORTEST_SECRET:  # Anything shorter would match ordinary text.
                    value = value.replace(secret, "[hidden]").replace(json.dumps(secret)[1:-1], "[hidden]")
        return value

    if isinstance(outcome, Done):
        return replace(outcome, result=hidden(made_storable(outcome.result)))
    return replace(outcome, message=clean_text(hidden(outcome.message))[:LONGEST_MESSAGE])
