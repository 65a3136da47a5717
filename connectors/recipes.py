from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any


@dataclass(frozen=True)
class Recipe:
    """How a connector that knows its service carries out one built-in kind, in the terms that an admin would use."""

    tool: str
    route: tuple[str, str]  # The method and path that act.
    arguments: dict[str, str]
    editable: list[str]
    checks: list[dict[str, Any]]
    required: tuple[str, ...] = ()  # Fields that the kind leaves optional, and the service needs.
    mutation: str = ""  # Where many actions share the route.
    not_before: str = ""
    may_fail_late: bool = False
    summary: Callable[[Mapping[str, Any]], str] | None = None  # Words for the line, from the facts of its named checks.
    worth: Callable[[Mapping[str, Any]], tuple[Decimal, str] | None] | None = None  # The money that it moves at once.
