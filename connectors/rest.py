"""A plain REST API. Its operations serve as tools."""

import base64
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, quote

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from connectors.base import Call, Connector
from connectors.network.address_guard import ANY, normalised_address
from connectors.network.client import TrackedTransport
from connectors.network.exchange import exchange
from connectors.outcomes import Blocked, Done, Outcome
from connectors.redaction import keys_in
from connectors.settings import Headers, Settings
from connectors.tool_results import Definition, definition
from formats.messages import Message
from formats.yaml_types import Texts

OPERATION = re.compile(r"(GET|POST|PUT|PATCH|DELETE) +(/(?:[^\s{}?#]|\{\w+\})*)(?:\?([^\s{}#]*))?", re.IGNORECASE)
PLACEHOLDER = re.compile(r"\{(\w+)\}")
TOOL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,80}")
PATH_VALUE = r"^[^/\\]+$"
HEADER_NAME = re.compile(r"[A-Za-z0-9_-]+")
OWN_HEADERS = {"host", "content-length", "transfer-encoding", "connection", "idempotency-key"}


class BadArgument(Exception):
    pass


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    fixed_query: list[tuple[str, str]]

    @classmethod
    def parse(cls, text: str) -> "Operation | None":
        found = OPERATION.fullmatch(text.strip())
        return cls(found[1].upper(), found[2], parse_qsl(found[3] or "", keep_blank_values=True)) if found else None

    @property
    def path_arguments(self) -> list[str]:
        return PLACEHOLDER.findall(self.path)

    @property
    def definition(self) -> Definition:
        where = "query parameters" if self.method in ("GET", "DELETE") else "fields of the JSON body"
        in_path = {name: {"type": ["string", "number"], "pattern": PATH_VALUE} for name in self.path_arguments}
        return definition(f"{self.method} {self.path}. Other arguments are sent as {where}.", in_path, takes_more=True)

    def filled_path(self, arguments: Mapping[str, Any]) -> str:
        def segment(found: re.Match[str]) -> str:
            value = arguments.get(found[1])
            # Some servers unescape a path before they route it, so a value may not even look like a step in one.
            if not isinstance(value, str | int | float) or re.search(r"^\.*$|[/\\]", _text(value)):
                raise BadArgument(f"{found[1]} goes into the path, so it needs a plain value without a slash.")
            return quote(_text(value), safe="")

        return PLACEHOLDER.sub(segment, self.path)

    def query_and_body(self, arguments: Mapping[str, Any]) -> tuple[list[tuple[str, Any]], dict[str, Any] | None]:
        rest = {name: value for name, value in arguments.items() if name not in self.path_arguments}
        if fixed := rest.keys() & dict(self.fixed_query):
            raise BadArgument(f"{', '.join(sorted(fixed))} is set by the operation.")
        if self.method not in ("GET", "DELETE"):
            return [*self.fixed_query], rest
        lists = {
            name: value if isinstance(value, list) else [value] for name, value in rest.items() if value is not None
        }
        return [*self.fixed_query, *((name, _text(item)) for name, items in lists.items() for item in items)], None


class HttpSettings(Settings):
    headers: Headers = {}
    operations: dict[str, str] = {}
    read_tools: Texts = []


class HttpConnector(Connector):
    label = "REST API"
    settings = HttpSettings

    @property
    def headers(self) -> dict[str, str]:
        return dict(json.loads(self.connection.credentials.get("headers", "{}")))

    def secrets(self) -> list[str]:
        secrets = [key for text in (self.connection.url, *self.connection.operations.values()) for key in keys_in(text)]
        for value in self.headers.values():
            scheme, _space, token = value.rpartition(" ")
            secrets += [value, token]
            if scheme.lower() == "basic":  # A target echoes the password as it has decoded it.
                with suppress(ValueError):
                    user, _colon, password = base64.b64decode(token).decode().partition(":")
                    secrets.append(password if len(password) > 1 else user)  # Some APIs take their key as the user.
        return secrets

    def operation(self, tool: str) -> Operation | None:
        return Operation.parse(self.connection.operations.get(tool, ""))

    def validate(self) -> None:
        super().validate()
        if "?" in self.connection.url or "#" in self.connection.url:
            raise ValidationError({"url": _("Put a query into the operations that need it.")})
        for name in self.connection.operations:
            if not TOOL_NAME.fullmatch(name) or self.operation(name) is None:
                cause = _("%s: Write each like “get_order: GET /orders/{id}”.") % name
                raise ValidationError({"operations": cause})
        if unknown := set(self.connection.read_tools) - self.connection.operations.keys():
            raise ValidationError({"read_tools": _("There is no operation %s.") % ", ".join(sorted(unknown))})

    def validate_credentials(self, credentials: Mapping[str, str]) -> None:
        super().validate_credentials(credentials)
        for name, value in json.loads(credentials.get("headers", "{}")).items():
            if not HEADER_NAME.fullmatch(name) or name.lower() in OWN_HEADERS:
                raise ValidationError({"headers": _("%s cannot be set as a header.") % name})
            if not (value.isascii() and value.isprintable()):
                raise ValidationError({"headers": _("Use only printable ASCII characters, on one line.")})

    def validate_use(self, tool: str, arguments: Mapping[str, object]) -> None:
        operation = self.operation(tool)
        if operation is None:
            known = ", ".join(self.connection.operations)
            raise ValidationError({"tool": _("Must be one of the connection's operations: %s.") % known})
        if missing := set(operation.path_arguments) - arguments.keys():
            raise ValidationError({"arguments": _("The operation's path needs %s.") % ", ".join(sorted(missing))})

    def address_of(self, tool: str) -> tuple[str, ...]:
        operation = self.operation(tool)
        if operation is None:
            return super().address_of(tool)
        path = "/".join(ANY if "{" in segment else segment for segment in operation.path.split("/"))
        return operation.method, *normalised_address(self.connection.url.rstrip("/") + path), ANY

    def carries_key(self, call: Call) -> bool:
        return True

    async def send(self, transport: TrackedTransport, call: Call) -> Outcome:
        operation = self.operation(call.tool)
        if operation is None:
            return Blocked("unknown_operation", f"{self.connection.name} has no operation {call.tool}.")
        try:
            url = self.connection.url.rstrip("/") + operation.filled_path(call.arguments)
            query, body = operation.query_and_body(call.arguments)
        except BadArgument as error:
            return Blocked("bad_arguments", str(error))
        own = {"Idempotency-Key": call.key, "traceparent": call.traceparent}
        headers = {"Accept": "application/json"} | self.headers | {name: value for name, value in own.items() if value}
        return await exchange(transport, operation.method, url, headers, params=query, json=body)

    async def list_tools(self, transport: TrackedTransport) -> Outcome:
        operations = {name: self.operation(name) for name in self.connection.operations}
        return Done({name: operation.definition for name, operation in operations.items() if operation})

    async def probe(self, transport: TrackedTransport) -> Outcome:
        outcome = await exchange(transport, "HEAD", self.connection.url, self.headers)
        status = transport.status or 0
        if status in (401, 403, 407, 408, 429) or (status >= 500 and status != 501):
            return outcome
        # Many APIs serve nothing at their base address, and that says nothing of the credentials.
        return Done(
            Message("Its base address answered {status}. No operation was tried.", status=status),
            is_provisional=status >= 300,
        )
