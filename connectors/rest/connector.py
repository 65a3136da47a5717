"""A REST or GraphQL API. Its operations serve as tools."""

import base64
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, cast

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from connectors.base import Call, Connector
from connectors.network.address_guard import ANY, MANY, normalised_address
from connectors.network.client import TrackedTransport
from connectors.network.exchange import exchange
from connectors.oauth import OAuthSettings
from connectors.outcomes import Ambiguous, Blocked, Done, Indeterminate, NotTaken, Outcome, Refused
from connectors.redaction import is_secret_header, keys_in
from connectors.rest.operations import BadArgument, Operation
from connectors.settings import Headers
from formats.messages import Message
from formats.yaml_types import Texts

TOOL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,80}")
HEADER_NAME = re.compile(r"[A-Za-z0-9_-]+")
OWN_HEADERS = {"host", "content-length", "transfer-encoding", "connection", "idempotency-key"}


FAILURE_TYPE = re.compile("Error|Fail|Problem|Exception|Declined|Denied|Rejected|Refused|Invalid|NotFound|Pending")
PASSING_ERRORS = re.compile("throttl|rate.?limit|internal.?server|timeout|unavailable", re.IGNORECASE)


def _is_no_result(value: Any) -> bool:
    """Of one field of a mutation. An empty list of errors alone may be all that the mutation asks for."""
    if not isinstance(value, dict):
        return value is None or value is False
    fields = [item for name, item in value.items() if name != "__typename"]
    is_empty = None in fields and all(item in (None, [], {}) for item in fields)
    return is_empty or bool(FAILURE_TYPE.search(str(value.get("__typename", ""))))


def _unwrapped(outcome: Done, *, is_read: bool) -> Outcome:
    """A GraphQL reply's result is its data. An action's errors are judged later, by its kind."""
    body = outcome.result if isinstance(outcome.result, dict) else {}
    data = body.get("data") if isinstance(body.get("data"), dict) else None
    if not is_read and not body.get("errors") and (not data or any(map(_is_no_result, data.values()))):
        return Indeterminate(
            "no_result",
            Message("The mutation returned no result: {said}", said=json.dumps(data, ensure_ascii=False)),
            reply=outcome.reply,
        )
    if not body.get("errors") and data is not None:
        return replace(outcome, result=data)
    if not is_read:
        return outcome
    if not body.get("errors"):
        return Ambiguous("unreadable_reply", Message("The target's answer could not be read."), reply=outcome.reply)
    said = json.dumps(body["errors"], ensure_ascii=False)
    kind = NotTaken if PASSING_ERRORS.search(said) else Refused
    return kind("refused", Message("The server said: {said}", said=said), reply=outcome.reply)


class HttpSettings(OAuthSettings):
    headers: Headers = {}
    operations: dict[str, str | dict[str, Any]] = {}
    read_tools: Texts = []

    def inconsistencies(self) -> dict[str, str]:
        if self.token_url and "authorization" in map(str.lower, self.headers):
            return {"headers": _("OAuth sets the Authorization header, so leave it out here.")}
        return super().inconsistencies()


class HttpConnector(Connector):
    label = gettext_lazy("REST or GraphQL API")
    settings = HttpSettings

    @property
    def headers(self) -> dict[str, str]:
        return dict(json.loads(self.connection.credentials.get("headers", "{}")))

    def secrets(self) -> list[str]:
        requests = [each["request"] if isinstance(each, dict) else each for each in self.connection.operations.values()]
        secrets = super().secrets() + [key for text in requests for key in keys_in(text) if "{" not in key]
        for value in (value for name, value in self.headers.items() if is_secret_header(name, value)):
            scheme, _space, token = value.rpartition(" ")
            secrets += [value, token]
            if scheme.lower() == "basic":  # A target echoes the password as it has decoded it.
                with suppress(ValueError):
                    user, _colon, password = base64.b64decode(token).decode().partition(":")
                    secrets.append(password if len(password) > 1 else user)  # Some APIs take their key as the user.
        return secrets

    def operation(self, tool: str) -> Operation | None:
        given = self.connection.operations.get(tool)
        return Operation.parse(given) if given else None

    def validate(self) -> None:
        super().validate()
        if "?" in self.connection.url or "#" in self.connection.url:
            raise ValidationError({"url": _("Put a query into the operations that need it.")})
        for name, given in self.connection.operations.items():
            try:
                document = Operation.parse(given if TOOL_NAME.fullmatch(name) else "").document
            except ValueError as error:
                raise ValidationError({"operations": f"{name}: {error}"}) from None
            if document and document.is_mutation and name in self.connection.read_tools:
                raise ValidationError({"read_tools": _("%s is a mutation, so it is not read-only.") % name})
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
        if missing := operation.required - arguments.keys():
            raise ValidationError({"arguments": _("The operation needs %s.") % ", ".join(sorted(missing))})
        if unknown := operation.undeclared(arguments):
            raise ValidationError({"arguments": _("The GraphQL has no variable %s.") % ", ".join(sorted(unknown))})

    def objection_to(self, call: Call) -> str:
        if (operation := self.operation(call.tool)) is None:
            return Message("{name} no longer offers {tool}", name=self.connection.name, tool=call.tool)
        try:
            operation.request(call.arguments)
        except BadArgument as error:
            return cast(str, error.args[0])
        return ""

    def address_of(self, tool: str) -> tuple[str, ...]:
        operation = self.operation(tool)
        if operation is None:
            return super().address_of(tool)
        filled = MANY if operation.allows_slashes else ANY
        path = "/".join(filled if "{" in segment else segment for segment in operation.path.split("/"))
        address = normalised_address(self.connection.url.rstrip("/") + path)
        if document := operation.document:  # Reads and writes share the address, so the document tells them apart.
            return "POST mutation" if document.is_mutation else "POST query", *address, document.root
        return operation.method, *address, ANY

    def carries_key(self, call: Call) -> bool:
        return True

    async def send(self, transport: TrackedTransport, call: Call) -> Outcome:
        own = {"Idempotency-Key": call.key, "traceparent": call.traceparent}
        headers = {"Accept": "application/json"} | self.headers | {name: value for name, value in own.items() if value}
        if call.location:
            return await exchange(transport, "GET", call.location, headers)
        operation = self.operation(call.tool)
        if operation is None:
            return Blocked("unknown_operation", self.objection_to(call))
        try:
            path, content = operation.request(call.arguments)
        except BadArgument as error:
            return Blocked("bad_arguments", error.args[0])
        outcome = await exchange(
            transport, operation.method, self.connection.url.rstrip("/") + path, headers, **content
        )
        if operation.document and isinstance(outcome, Done):
            return _unwrapped(outcome, is_read=self.is_read(call.tool))
        return outcome

    async def list_tools(self, transport: TrackedTransport) -> Outcome:
        operations = {name: self.operation(name) for name in self.connection.operations}
        return Done({name: operation.definition for name, operation in operations.items() if operation})

    async def probe(self, transport: TrackedTransport) -> Outcome:
        outcome = await exchange(transport, "HEAD", self.connection.url, self.headers)
        status = transport.status or 0
        if not status or status in (401, 403, 407, 408, 429) or (status >= 500 and status != 501):
            return outcome
        # Many APIs serve nothing at their base address, and that says nothing of the credentials.
        return Done(
            Message("Its base address answered {status}. No operation was tried.", status=status),
            is_provisional=status >= 300,
        )
