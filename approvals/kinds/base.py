"""A shape is the part of a kind that concerns its payload: schema, line and editable terms."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_stubs_ext import StrOrPromise
from pydantic import BaseModel, ValidationError

from approvals.errors import Invalid
from approvals.kinds.line import UNVERIFIED, Line, Verified
from formats import money

Payload = dict[str, Any]

LABELS = {
    "amount": gettext_lazy("Amount"),
    "complaint_id": gettext_lazy("Complaint"),
    "contract_id": gettext_lazy("Contract"),
    "currency": gettext_lazy("Currency"),
    "customer_id": gettext_lazy("Customer"),
    "customer_name": gettext_lazy("Customer's name"),
    "effective_date": gettext_lazy("Effective from"),
    "order_id": gettext_lazy("Order"),
    "payment_id": gettext_lazy("Payment"),
    "reason": gettext_lazy("Reason"),
    "reply": gettext_lazy("Reply to the customer"),
    "resolution": gettext_lazy("Resolution"),
}


def label_of(name: str) -> str:
    spaced = name.replace("_", " ")
    return str(LABELS.get(name) or spaced[:1].upper() + spaced[1:])


@dataclass(frozen=True)
class Keys:
    """The values by which proposals are compared and added up."""

    subject: str = ""
    customer: str = ""
    amount_minor: int | None = None
    currency: str = ""


@dataclass(frozen=True)
class Term:
    """One input of the edit form."""

    path: tuple[str | int, ...]
    label: str
    value: Any
    control: Literal["text", "long", "amount", "date", "json", "list"] = "text"
    choices: tuple[Any, ...] = ()

    @property
    def name(self) -> str:
        return ".".join(map(str, self.path))


class Shape(ABC):
    label: StrOrPromise
    done: StrOrPromise  # What the card says once the action has happened.
    subject_field: str
    amount_field: str = "amount"

    @abstractmethod
    def validate(self, payload: Payload) -> Payload:
        """The payload as it is stored and sent. Raises Invalid."""

    @abstractmethod
    def json_schema(self) -> dict[str, Any]: ...

    @abstractmethod
    def sample(self) -> Payload:
        """A payload with every field, to try expressions on."""

    @abstractmethod
    def keys(self, payload: Payload) -> Keys: ...

    @abstractmethod
    def line(self, payload: Payload, verified: Verified = UNVERIFIED) -> Line: ...

    @abstractmethod
    def terms(self, payload: Payload) -> list[Term]:
        """What a supervisor may change: never the subject, the customer, the payment or the currency."""

    def action(self, payload: Payload) -> str:
        """The words on the panel's button."""
        return _("Approve")


class BuiltIn(Shape):
    name: ClassVar[str]
    model: ClassVar[type[BaseModel]]
    example: ClassVar[Payload]

    def validate(self, payload: Payload) -> Payload:
        try:
            validated = self.model.model_validate(payload).model_dump(by_alias=True)
        except ValidationError as error:
            raise Invalid.of(error) from error
        return {name: value for name, value in validated.items() if value not in (None, "")}

    def json_schema(self) -> dict[str, Any]:
        return inlined(self.model.model_json_schema()) | {"examples": [self.example]}

    def sample(self) -> Payload:
        return dict(self.example)

    def keys(self, payload: Payload) -> Keys:
        currency = payload.get("currency", "") if "amount" in payload else ""
        minor = money.to_minor(payload["amount"], currency) if currency else None
        return Keys(payload[self.subject_field], payload.get("customer_id", ""), minor, currency)


def inlined(schema: dict[str, Any]) -> dict[str, Any]:
    """Without $ref, one of pydantic's schemas can be embedded in OpenAPI or handed to a model as it is."""
    definitions = schema.pop("$defs", {})

    def resolved(node: Any) -> Any:
        if isinstance(node, list):
            return [resolved(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return resolved(definitions[node["$ref"].rpartition("/")[2]])
        return {key: resolved(value) for key, value in node.items()}

    return dict(resolved(schema))
