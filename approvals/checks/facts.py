"""A tool's answer, put into words for the card."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from approvals.kinds.line import as_text
from approvals.kinds.nested import Words, at_path
from approvals.models import Check
from formats import money
from formats.hidden_text import one_line
from formats.messages import PLACEHOLDER, Message, joined

LONGEST = 200
MOST_TEXTS = 5
_FACT = r"(?:double\(\s*)?facts\.([\w.]+)\s*\)?"
COMPARED_WITH_AMOUNT = re.compile(rf"(?<![\w.])amount\s*[<>=]=?\s*{_FACT}|{_FACT}\s*[<>=]=?\s*amount\b")


def _as_words(value: Any) -> str:
    return "".join(part.text for part in Words().fitted(value)[0]) if isinstance(value, dict | list) else as_text(value)


def together(texts: list[str]) -> str:
    """What a check says of each of its items, as one text."""
    distinct = list(dict.fromkeys(filter(None, texts)))
    if len(distinct) > MOST_TEXTS:
        return Message("{rest} and {count} more", rest=joined(distinct[:MOST_TEXTS]), count=len(distinct) - MOST_TEXTS)
    return joined(distinct) if len(distinct) > 1 else next(iter(distinct), "")


class Facts:
    def __init__(self, check: Check, answer: Any, currency: str, item: dict[str, Any]) -> None:
        self.answer, self.currency = item | answer if isinstance(answer, dict) else answer, currency
        self.amounts = {*check.amounts, *(left or right for left, right in COMPARED_WITH_AMOUNT.findall(check.holds))}
        with suppress(ValueError):  # The system's own word outranks the proposal's.
            self.currency = money.currency_code(self._value("currency"))

    def _value(self, path: str) -> Any:
        return at_path(self.answer, path.split("."))

    def shown(self, path: str) -> str:
        value = self._value(path)
        text = "—" if value is None else one_line(_as_words(value))
        if path in self.amounts and self.currency and money.PLAIN_DECIMAL.fullmatch(text):
            return money.display(Decimal(text), self.currency)
        return text if len(text) <= LONGEST else text[:LONGEST] + "…"

    def filled(self, template: str) -> str:
        return Message(template, **{path: self.shown(path) for path in PLACEHOLDER.findall(template)})
