"""The kinds that the fake takes, and the part of the server's validation that it repeats."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from mehet_client.testing.refusal import refuse_any

CUSTOMER = ("customer_id", "customer_name")
# Every other currency in use has two decimals.
DECIMALS = {
    **dict.fromkeys(re.findall(r"\w+", "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX VND VUV XAF XOF XPF"), 0),
    **dict.fromkeys(re.findall(r"\w+", "BHD IQD JOD KWD LYD OMR TND"), 3),
}


def id_key(given: object) -> str:
    """Ids are equal whatever their case, their type of dash or a leading #."""
    folded = unicodedata.normalize("NFKC", str(given)).casefold()
    return re.sub("[\u2010-\u2015\u2212]", "-", " ".join(folded.split())).lstrip("# ")


def _amount(value: object, currency: object) -> str:
    text, decimals = str(value).strip(), DECIMALS.get(str(currency).strip().upper(), 2)
    if not re.fullmatch(r"[0-9]{0,12}\.[0-9]{1,30}|[0-9]{1,12}\.?", text) or not Decimal(text):
        raise ValueError("Must be a plain number above zero, such as 1299.90.")
    exact = Decimal(text).quantize(Decimal(1).scaleb(-decimals))
    if exact != Decimal(text) or (decimals < 3 and re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}", text)):
        raise ValueError(f"{currency} has {decimals} decimals, and an amount is never rounded.")
    return format(exact, "f")


@dataclass(frozen=True)
class FakeKind:
    """A kind, by the names of its payload's fields. The first required field is the subject."""

    name: str
    required: Sequence[str]
    optional: Sequence[str] = ()

    @property
    def subject(self) -> str:
        return self.required[0]

    @property
    def fixed(self) -> set[str]:
        """The fields that neither a supervisor's edit nor an agent's revision may change."""
        return {self.subject, *CUSTOMER, "payment_id", "currency"}

    @property
    def schema(self) -> dict[str, Any]:
        properties: dict[str, Any] = {name: {} for name in (*self.required, *self.optional)}
        return {"type": "object", "properties": properties, "required": [*self.required], "additionalProperties": False}

    def line(self, payload: dict[str, Any]) -> str:
        return f"{self.name}: " + ", ".join(f"{name} {value}" for name, value in payload.items())

    def validated(self, given: dict[str, Any]) -> dict[str, Any]:
        errors = {name: "This field is required." for name in self.required if given.get(name) is None}
        payload = {}
        for name, value in given.items():
            if name not in (*self.required, *self.optional):
                errors[name] = "There is no such field. Check its spelling."
            elif value is not None:
                try:
                    payload[name] = self._tidied(name, value, given)
                except ValueError as error:
                    errors[name] = str(error)
        if self in BUILT_IN and (given.get("amount") is None) != (given.get("currency") is None):
            missing = "amount" if given.get("amount") is None else "currency"
            errors.setdefault(missing, "Give amount and currency together, or neither.")
        refuse_any({f"payload.{name}": message for name, message in errors.items()})
        return payload

    def _tidied(self, name: str, value: Any, payload: dict[str, Any]) -> Any:
        if name == "amount" and "currency" in payload:
            return _amount(value, payload["currency"])
        if name == "currency":
            if not re.fullmatch("[A-Z]{3}", code := str(value).strip().upper()):
                raise ValueError("Must be an ISO 4217 currency code, such as EUR.")
            return code
        if self not in BUILT_IN:
            return value
        if name == "changes":
            entries = value if isinstance(value, list) else []
            if not entries or any(not isinstance(e, dict) or e.keys() != {"field", "from", "to"} for e in entries):
                raise ValueError("Must be a list of objects with field, from and to.")
            return value
        if name.endswith("_id") and type(value) is int:
            return str(value)
        if not isinstance(value, str) or not (value.strip() or name in ("customer_name", "reply")):
            raise ValueError("Must be a string that is not empty.")
        return date.fromisoformat(value.strip()).isoformat() if name == "effective_date" else value.strip()


BUILT_IN = (
    FakeKind("refund", ("order_id", "amount", "currency", "reason"), (*CUSTOMER, "payment_id")),
    FakeKind(
        "contract_change", ("contract_id", "changes", "effective_date", "reason"), (*CUSTOMER, "amount", "currency")
    ),
    FakeKind("complaint_closure", ("complaint_id", "resolution"), (*CUSTOMER, "reply")),
)
