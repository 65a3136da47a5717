"""Reads the operations out of an OpenAPI 3 or Swagger 2 document. It never fetches a $ref."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import yaml
from django.utils.translation import gettext as _
from yaml._yaml import CParser
from yaml.composer import Composer
from yaml.constructor import BaseConstructor
from yaml.resolver import BaseResolver

from connectors.rest.operations import Operation
from formats.json_values import clean_text, json_or_none

LARGEST_DOCUMENT = 8 * 1024 * 1024
MOST_OPERATIONS = 3000
MOST_PARAMETERS = 200
METHODS = ("get", "post", "put", "patch", "delete")
FORM = "application/x-www-form-urlencoded"


class _Loader(Composer, CParser, BaseConstructor, BaseResolver):
    """It reads every scalar as text. The parser in C is fast, but its composer would crash on deep nesting."""

    def __init__(self, stream: bytes) -> None:
        CParser.__init__(self, stream)
        for base in (Composer, BaseConstructor, BaseResolver):
            base.__init__(self)


@dataclass(frozen=True)
class Offered:
    name: str
    request: str
    is_form: bool
    summary: str
    obstacle: str

    @property
    def written(self) -> str | dict[str, str]:
        return {"request": self.request, "encoding": "form"} if self.is_form else self.request


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value[:MOST_PARAMETERS] if isinstance(value, list) else []


def _text(value: Any) -> str:
    return clean_text(value[:500]) if isinstance(value, str) else ""


def _identifier(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text, flags=re.ASCII).strip("_")


class OpenApi:
    def __init__(self, content: bytes) -> None:
        """Raises ValueError with the cause."""
        try:
            self.document = _mapping(json_or_none(content) or _Loader(content).get_single_data())
        except (yaml.YAMLError, RecursionError) as error:
            raise ValueError(_("This is neither JSON nor YAML. %s") % getattr(error, "problem", "")) from None
        if not (self.document.keys() & {"openapi", "swagger"} and _mapping(self.document.get("paths"))):
            raise ValueError(_("This is not an OpenAPI document with paths."))

    @property
    def base_path(self) -> str:
        """What the document's paths are relative to."""
        server = _mapping(next(iter(_list(self.document.get("servers"))), None))
        path = _text(self.document.get("basePath")) or re.sub(r"^[^/]*//[^/]*", "", _text(server.get("url")))
        return "" if "{" in path else path.rstrip("/")

    def _resolved(self, node: Any) -> dict[str, Any]:
        if not (reference := _text(_mapping(node).get("$ref"))).startswith("#/"):
            return _mapping(node)
        node = self.document
        for step in reference[2:].split("/"):
            node = _mapping(node).get(step.replace("~1", "/").replace("~0", "~"))
        return _mapping(node)

    def operations(self) -> list[Offered]:
        offered: dict[str, Offered] = {}
        for method, path, operation, parameters in self._all():
            if len(offered) == MOST_OPERATIONS:
                raise ValueError(_("It has more than %d operations.") % MOST_OPERATIONS)
            name = (_identifier(_text(operation.get("operationId"))) or _identifier(f"{method} {path}"))[:70]
            name = name if name not in offered else f"{name}_{len(offered)}"
            offered[name] = self._offered(name, method, path, operation, parameters)
        return list(offered.values())

    def _all(self) -> Iterator[tuple[str, str, dict[str, Any], list[dict[str, Any]]]]:
        for path, node in self.document["paths"].items():
            item = self._resolved(node)
            for method in (each for each in METHODS if isinstance(item.get(each), dict)):
                given = [*_list(item.get("parameters")), *_list(item[method].get("parameters"))]
                by_name = {
                    (_text(each.get("in")), _text(each.get("name"))): each for each in map(self._resolved, given)
                }
                yield method, _text(path), item[method], list(by_name.values())

    def _offered(
        self, name: str, method: str, path: str, operation: dict[str, Any], parameters: list[dict[str, Any]]
    ) -> Offered:
        required = [
            _text(each.get("name"))
            for each in parameters
            if each.get("in") == "query" and each.get("required") in (True, "true")
        ]
        query = "&".join(f"{quote(each, safe='[]$')}={{{_identifier(each)}}}" for each in required)
        path = re.sub(r"\{([^{}]*)\}", lambda found: f"{{{_identifier(found[1])}}}", path)
        request = f"{method.upper()} {path}" + (("&" if "?" in path else "?") + query if query else "")
        types = [*_mapping(self._resolved(operation.get("requestBody")).get("content"))]
        if any(each.get("in") in ("body", "formData") for each in parameters):
            default = [FORM] if any(each.get("in") == "formData" for each in parameters) else []
            types = [*map(_text, _list(operation.get("consumes") or self.document.get("consumes")))] or default
        is_json = method in ("get", "delete") or not types or any("json" in each or each == "*/*" for each in types)
        is_form = not is_json and any(each.startswith(FORM) for each in types)
        obstacle = "" if is_json or is_form else _("Its body is neither JSON nor a form.")
        try:
            Operation.parse(request)
        except ValueError:
            obstacle = _("Its path has a form that Mehet does not read.")
        return Offered(name, request, is_form, _text(operation.get("summary"))[:120], obstacle)
