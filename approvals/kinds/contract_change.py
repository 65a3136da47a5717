import datetime
from typing import Annotated, Any, Self

from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from approvals.kinds.base import BuiltIn, Payload, Term, label_of
from approvals.kinds.fields import BLANK_IS_ABSENT, Amount, Currency, Date, Id, Name, OptionalId, Reason, Strict
from approvals.kinds.line import UNVERIFIED, Line, Part, Verified, as_text, customer_parts, fill
from formats import money
from formats.hidden_text import has_hidden, one_line

LONGEST_VALUE = 2000
ROOM_FOR_CHANGES = 70  # Characters. Changes that do not fit are read in the panel.


def _scalar(value: Any) -> Any:
    if isinstance(value, dict | list):
        raise ValueError(_("Must be a string, a number, a boolean or null."))
    if len(as_text(value)) > LONGEST_VALUE:
        raise ValueError(_("Must have %d characters at most.") % LONGEST_VALUE)
    return value


Value = Annotated[Any, AfterValidator(_scalar), WithJsonSchema({"type": ["string", "number", "boolean", "null"]})]


class Change(BaseModel):
    model_config = ConfigDict(extra="forbid")

    field: Id
    old: Value = Field(alias="from")
    to: Value


class ContractChangePayload(Strict):
    """Change the terms of a contract."""

    contract_id: Id
    changes: list[Change] = Field(min_length=1, max_length=50)
    effective_date: Date
    reason: Reason
    customer_id: OptionalId = None
    customer_name: Name | None = None
    currency: Annotated[Currency | None, BLANK_IS_ABSENT] = None
    amount: Annotated[Amount | None, BLANK_IS_ABSENT] = None

    @field_validator("changes")
    @classmethod
    def _each_field_once(cls, changes: list[Change]) -> list[Change]:
        if len({change.field for change in changes}) < len(changes):
            raise ValueError(_("Each field may be changed only once."))
        return changes

    @model_validator(mode="after")
    def _amount_with_currency(self) -> Self:
        if (self.amount is None) != (self.currency is None):
            # A plain ValueError would not name the field.
            cause = ValueError(_("Give amount and currency together, or neither."))
            missing = "amount" if self.amount is None else "currency"
            raise ValidationError.from_exception_data(
                type(self).__name__,
                [{"type": "value_error", "loc": (missing,), "input": None, "ctx": {"error": cause}}],
            )
        return self


def _value(value: Any) -> Any:
    blank = value is None or (isinstance(value, str) and not value.strip() and not has_hidden(value))
    return _("(none)") if blank else value


def _changes(changes: list[Payload]) -> tuple[list[Part], int]:
    """As many changes as fit whole, and how many did not."""
    parts: list[Part] = []
    for shown, change in enumerate(changes):
        values = {
            "field": Part.of(change["field"].replace("_", " ").strip() or change["field"]),
            "old": Part.of(_value(change["from"])),
            "new": Part.of(_value(change["to"]), "key"),
        }
        more = fill((", " if parts else "") + "{field} {old} → {new}", values)
        if sum(len(part.text) for part in parts + more) > ROOM_FOR_CHANGES:
            left = len(changes) - shown
            rest = _(" and %d more") if parts else ngettext("%d long change", "%d changes", left)
            return [*parts, Part(rest % left, "words")], left
        parts += more
    return parts, 0


class ContractChange(BuiltIn):
    name = "contract_change"
    label = gettext_lazy("Contract change")
    done = gettext_lazy("Changed")
    model = ContractChangePayload
    subject_field = "contract_id"
    example = {
        "contract_id": "K-2291",
        "changes": [{"field": "monthly_fee", "from": "90.00", "to": "75.00"}],
        "effective_date": "2031-02-01",
        "reason": "Matches a competing offer",
        "customer_id": "C-1042",
        "customer_name": "Example Books",
        "amount": "180.00",
        "currency": "EUR",
    }

    def line(self, payload: Payload, verified: Verified = UNVERIFIED) -> Line:
        customer = customer_parts(payload, verified.name)
        changes, left_out = _changes(payload["changes"])
        parts = fill(
            _("Change contract {contract} of {customer}: {changes} from {date}")
            if customer
            else _("Change contract {contract}: {changes} from {date}"),
            {
                "contract": Part.of(payload["contract_id"]),
                "customer": customer,
                "changes": changes,
                "date": Part(date_format(datetime.date.fromisoformat(payload["effective_date"]), _("j M Y"))),
            },
        )
        if "amount" in payload:
            worth = Part(money.display(payload["amount"], payload["currency"]), "key")
            parts += fill(_(", worth {amount}"), {"amount": worth})
        return Line(parts, one_line(payload["reason"]), shows_all_terms=not left_out)

    def terms(self, payload: Payload) -> list[Term]:
        terms = [
            Term(
                ("changes", index, "to"),
                one_line(label_of(change["field"])),
                change["to"],
                "text" if isinstance(change["to"], str | None) else "json",
            )
            for index, change in enumerate(payload["changes"])
        ]
        terms.append(Term(("effective_date",), label_of("effective_date"), payload["effective_date"], "date"))
        if "amount" in payload:
            terms.append(
                Term(("amount",), f"{label_of('amount')} ({payload['currency']})", payload["amount"], "amount")
            )
        return [*terms, Term(("reason",), label_of("reason"), payload["reason"], "long")]

    def action(self, payload: Payload) -> str:
        return _("Change the contract")
