"""A tool's answer, put into words for the card."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from approvals.kinds.line import as_text
from approvals.models import Check
from formats import money
from formats.hidden_text import one_line
from formats.messages import PLACEHOLDER, Message

LONGEST = 200
_FACT = r"(?:double\(\s*)?facts\.([\w.]+)\s*\)?"
COMPARED_WITH_AMOUNT = re.compile(rf"(?<![\w.])amount\s*[<>=]=?\s*{_FACT}|{_FACT}\s*[<>=]=?\s*amount\b")


class Facts:
    def __init__(self, check: Check, answer: Any, currency: str) -> None:
        self.answer, self.currency = answer, currency
        self.amounts = {*check.amounts, *(left or right for left, right in COMPARED_WITH_AMOUNT.findall(check.holds))}
        with suppress(ValueError):  # The system's own word outranks the proposal's.
            self.currency = money.currency_code(self._value("currency"))

    def _value(self, path: str) -> Any:
        value = self.answer
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def shown(self, path: str) -> str:
        value = self._value(path)
        text = "—" if value is None else one_line(as_text(value))
        if path in self.amounts and self.currency and money.PLAIN_DECIMAL.fullmatch(text):
            return money.display(Decimal(text), self.currency)
        return text if len(text) <= LONGEST else text[:LONGEST] + "…"

    def filled(self, template: str) -> str:
        return Message(template, **{path: self.shown(path) for path in PLACEHOLDER.findall(template)})
