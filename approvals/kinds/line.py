"""The sentence on a card, in parts, so that a page can show where each value starts and ends."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from django.utils.translation import gettext as _

from formats.hidden_text import has_hidden, one_line
from formats.messages import PLACEHOLDER


@dataclass(frozen=True)
class Part:
    text: str
    # "key" is what the eye should find first. A "claim" is the agent's word; "verified" is a check's.
    # A "label" names a field inside an object.
    role: Literal["words", "value", "key", "claim", "verified", "label"] = "value"
    altered: bool = False

    @classmethod
    def of(cls, value: Any, role: Literal["value", "key", "claim", "verified", "label"] = "value") -> "Part":
        text = as_text(value)
        return cls(one_line(text), role, altered=has_hidden(text))


@dataclass(frozen=True)
class Verified:
    """What a proposal's checks have found, for its line."""

    name: str = ""  # The customer's.
    facts: Mapping[str, Any] = field(default_factory=dict)  # By the name of the check.
    amounts: Collection[str] = ()  # The placeholders that stand for money.


UNVERIFIED = Verified()


@dataclass(frozen=True)
class Line:
    parts: list[Part]
    reason: str = ""  # The only piece that a page may cut short.
    shows_all_terms: bool = True

    @property
    def is_complete(self) -> bool:
        """Whether the line alone is enough to approve from."""
        return self.shows_all_terms and not any(part.altered and part.role != "claim" for part in self.parts)

    @property
    def sentence(self) -> str:
        return "".join(part.text for part in self.parts)

    def __str__(self) -> str:
        return f"{self.sentence}: {self.reason}" if self.reason else self.sentence


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        return ", ".join(map(as_text, value)) or "[]"
    return json.dumps(value, ensure_ascii=False)


def fill(template: str, values: Mapping[str, Part | list[Part]]) -> list[Part]:
    """Plain substitution of {name}. A value is never read as a template."""
    parts: list[Part] = []
    for position, piece in enumerate(PLACEHOLDER.split(template)):
        value = values[piece] if position % 2 else Part(piece, "words")
        parts += value if isinstance(value, list) else [value]
    return [part for part in parts if part.text or part.altered]


def customer_parts(payload: Mapping[str, Any], verified_name: str) -> list[Part]:
    name = Part.of(verified_name, "verified") if verified_name else Part.of(payload.get("customer_name", ""), "claim")
    values = {"name": name, "id": Part.of(payload.get("customer_id", ""))}
    if values["name"].text:
        # The id is what the target acts on, so a name never stands in for it.
        return fill(_("{name} ({id})") if values["id"].text else "{name}", values)
    return fill(_("customer {id}"), values) if values["id"].text else []
