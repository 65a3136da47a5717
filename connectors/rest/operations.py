"""An operation of an HTTP API, and the request that it makes of a tool's arguments."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import parse_qsl, quote

import pydantic
from django.utils.translation import gettext as _

from connectors.rest.graphql_documents import Document, parse_document
from connectors.tool_results import Definition, definition
from formats.messages import Message

_FILLED = r"\{\w+\}"
REQUEST = re.compile(
    rf"(GET|POST|PUT|PATCH|DELETE) +(/(?:[^\s{{}}?#]|{_FILLED})*)(?:\?((?:[^\s{{}}#]|{_FILLED})*))?", re.IGNORECASE
)
PLACEHOLDER = re.compile(r"\{(\w+)\}")
PATH_VALUE = r"^[^/\\]+$"


class BadArgument(Exception):
    pass


class Written(pydantic.BaseModel):
    """An operation as an admin writes it. A text alone is its `request`."""

    model_config = pydantic.ConfigDict(extra="forbid")

    request: str
    encoding: Literal["json", "form"] = "json"
    graphql: str = ""
    allow_slashes: bool = False


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _form_fields(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """A list repeats its name. What is nested goes in brackets, as Rails, PHP and Express read it."""
    if isinstance(value, dict):
        for key, item in value.items():
            if re.search(r"[\[\]]", key):
                raise BadArgument(Message("{name} has a key with brackets, which a form cannot carry.", name=name))
            yield from _form_fields(f"{name}[{key}]", item)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _form_fields(f"{name}[{index}]" if isinstance(item, dict | list) else name, item)
    elif value is not None:
        yield name, _text(value)


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    query: list[tuple[str, str]]
    is_form: bool = False
    document: Document | None = None
    allows_slashes: bool = False

    @classmethod
    def parse(cls, given: Any) -> "Operation":
        """Raises ValueError with the cause."""
        try:
            written = Written.model_validate(given if isinstance(given, dict) else {"request": given})
        except pydantic.ValidationError as error:
            first = error.errors()[0]
            raise ValueError(f"{first['loc'][0]}: {first['msg']}.") from None
        if not (found := REQUEST.fullmatch(written.request.strip())):
            raise ValueError(_("Write each like “get_order: GET /orders/{id}”."))
        method, query = found[1].upper(), parse_qsl(found[3] or "", keep_blank_values=True)
        if any(PLACEHOLDER.search(name) for name, _value in query):
            raise ValueError(_("In a query, a placeholder stands after the equals sign."))
        if written.encoding == "form" and (written.graphql or method in ("GET", "DELETE")):
            raise ValueError(_("A form needs POST, PUT or PATCH, and cannot carry GraphQL."))
        if written.graphql and method != "POST":
            raise ValueError(_("GraphQL needs POST."))
        document = parse_document(written.graphql) if written.graphql else None
        return cls(method, found[2], query, written.encoding == "form", document, written.allow_slashes)

    @property
    def placeholders(self) -> list[str]:
        texts = [self.path, *(value for _name, value in self.query)]
        return list(dict.fromkeys(name for text in texts for name in PLACEHOLDER.findall(text)))

    @property
    def required(self) -> set[str]:
        return {*self.placeholders, *(self.document.required if self.document else ())}

    def undeclared(self, arguments: Mapping[str, object]) -> set[str]:
        """A GraphQL server would ignore these in silence."""
        return arguments.keys() - {*self.document.variables, *self.placeholders} if self.document else set()

    @property
    def definition(self) -> Definition:
        plain = {"type": ["string", "number"]}
        in_path = set() if self.allows_slashes else set(PLACEHOLDER.findall(self.path))
        named: dict[str, Any] = {
            name: plain | {"pattern": PATH_VALUE} if name in in_path else plain for name in self.placeholders
        }
        if document := self.document:
            variables = {
                name: {"description": f"GraphQL type {written}"} for name, written in document.variables.items()
            }
            what = f"A GraphQL {'mutation' if document.is_mutation else 'query'}. The arguments are its variables."
            described = definition(what, variables | named)
            described["inputSchema"]["required"] = sorted(self.required)
            return described
        body = "fields of the form" if self.is_form else "fields of the JSON body"
        where = "query parameters" if self.method in ("GET", "DELETE") else body
        return definition(f"{self.method} {self.path}. Other arguments are sent as {where}.", named, takes_more=True)

    def request(self, arguments: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
        """The path, and the keyword arguments of the request. Raises BadArgument."""
        if missing := sorted(name for name in self.required if arguments.get(name) is None):
            raise BadArgument(Message("The request needs a value for {name}.", name=missing[0]))
        path = PLACEHOLDER.sub(lambda found: self._in_path(found[1], arguments[found[1]]), self.path)
        query = [(name, self._in_query(template, arguments)) for name, template in self.query]
        rest = {name: value for name, value in arguments.items() if name not in self.placeholders}
        if self.document:
            variables = {name: value for name, value in arguments.items() if name in self.document.variables}
            return path, {"params": query, "json": {"query": self.document.text, "variables": variables}}
        if fixed := rest.keys() & dict(self.query):
            raise BadArgument(Message("{name} is set by the operation.", name=", ".join(sorted(fixed))))
        if self.method in ("GET", "DELETE"):
            lists = {
                name: value if isinstance(value, list) else [value] for name, value in rest.items() if value is not None
            }
            return path, {"params": query + [(name, _text(item)) for name, items in lists.items() for item in items]}
        if not self.is_form:
            return path, {"params": query, "json": rest}
        form: dict[str, list[str]] = {}
        for name, value in (field for pair in rest.items() for field in _form_fields(*pair)):
            form.setdefault(name, []).append(value)
        return path, {"params": query, "data": form}

    def _in_path(self, name: str, value: Any) -> str:
        # Some servers unescape a path before they route it, so a value may not even look like a step in one.
        steps = _text(value).split("/") if self.allows_slashes else [_text(value)]
        if isinstance(value, dict | list) or any(re.search(r"^\.*$|[/\\]", step) for step in steps):
            raise BadArgument(
                Message("{name} goes into the path, so it needs a plain value without a slash.", name=name)
            )
        return quote(_text(value), safe="")

    def _in_query(self, template: str, arguments: Mapping[str, Any]) -> str:
        def filled(found: re.Match[str]) -> str:
            value = arguments[found[1]]
            # In a filter such as name eq '{id}', a quote would end the text and start a condition.
            ends_a_quote = re.search("['\"]", template) and re.search(r"""['"\\]""", _text(value))
            if isinstance(value, dict | list) or ends_a_quote or not _text(value).strip():
                raise BadArgument(Message("{name} goes into the query, so it needs a plain value.", name=found[1]))
            return _text(value)

        return PLACEHOLDER.sub(filled, template)
