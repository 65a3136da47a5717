"""The API's small objects, and how any of its objects is read."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime
from types import UnionType
from typing import Any, NamedTuple, TypeVar, get_args, get_origin

Record = TypeVar("Record")


@dataclass(frozen=True)
class Notice:
    code: str
    message: str


@dataclass(frozen=True)
class Decision:
    by: str
    on_behalf_of: str | None
    verdict: str
    reason: str | None
    version: int
    voided: bool
    batch: str | None
    at: datetime


@dataclass(frozen=True)
class Question:
    id: int
    text: str
    by: str
    at: datetime
    answer: str | None
    answered_at: datetime | None


@dataclass(frozen=True)
class Attachment:
    id: str
    name: str
    content_type: str
    size: int


@dataclass(frozen=True)
class Kind:
    name: str
    schema: dict[str, Any]
    expires_in: int


@dataclass(frozen=True)
class Preview:
    kind: str
    line: str
    payload: dict[str, Any]


class Change(NamedTuple):
    proposed: Any
    edited: Any


def read(record: type[Record], data: Mapping[str, Any]) -> Record:
    """Fields that a later server adds are left out, except from `raw`."""
    given = {**data, "raw": data}
    return record(**{each.name: _converted(each.type, given[each.name]) for each in fields(record)})  # type: ignore[arg-type]


def _converted(annotation: Any, value: Any) -> Any:
    if value is None:
        return None
    if get_origin(annotation) is UnionType:
        return _converted(get_args(annotation)[0], value)
    if get_origin(annotation) is list:
        return [_converted(get_args(annotation)[0], item) for item in value]
    if annotation is datetime:
        return datetime.fromisoformat(value)
    return read(annotation, value) if isinstance(annotation, type) and is_dataclass(annotation) else value
