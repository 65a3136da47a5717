"""Kinds that a tenant defines with a JSON Schema: wholly its own, or a built-in one with more fields."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.errors import Invalid
from approvals.kinds.base import BuiltIn, Keys, Payload, Shape, Term, label_of
from approvals.kinds.fields import parse_id
from approvals.kinds.line import UNVERIFIED, Line, Part, Verified, as_text, customer_parts, fill
from approvals.kinds.nested import Words, at_path, leaf_paths
from approvals.kinds.schemas import Schema
from formats import money
from formats.hidden_text import one_line
from formats.messages import PLACEHOLDER

NEVER_EDITED = {"customer_id", "customer_name", "payment_id"}


def _tidy(payload: Payload, name: str, parse: Callable[[Any], Any]) -> None:
    try:
        if name and name in payload:
            payload[name] = parse(payload[name])
    except ValueError as error:
        raise Invalid([(name, str(error))]) from error


class Templated(Shape):
    """Its line is a template. A field that the template leaves out makes the card say Review."""

    template: str
    schema: Schema
    currency_field = "currency"
    customer_field = "customer_id"

    def _check_with_money(self, payload: Payload) -> None:
        """Checks it against the schema, once its amount and currency are in the form in which they are stored."""
        _tidy(payload, self.currency_field, money.currency_code)
        has_amount = bool(self.amount_field) and self.amount_field in payload
        if has_amount and self.currency_field not in payload:
            raise Invalid([(self.currency_field, _("An amount needs its currency."))])
        _tidy(
            payload,
            self.amount_field,
            lambda value: format(money.parse_amount(value, payload[self.currency_field]), "f"),
        )
        # An amount is stored as a string, whichever type the schema gives it.
        is_number = has_amount and not self.schema.takes_text(self.amount_field)
        self.schema.check(payload | ({self.amount_field: float(payload[self.amount_field])} if is_number else {}))

    def _with_amount_control(self, terms: list[Term]) -> list[Term]:
        return [
            replace(term, control="amount", choices=()) if term.name == self.amount_field else term for term in terms
        ]

    def _written(self, name: str, payload: Payload) -> tuple[list[Part], bool]:
        """A placeholder's value, and whether that is all of it."""
        value = payload[name] if name in payload else at_path(payload, name.split("."))
        if value is None and name not in payload:
            return [Part("—", "words")], True
        if name == self.amount_field and self.currency_field in payload:
            return [Part(money.display(value, payload[self.currency_field]), "key")], True
        return Words("claim" if name == "customer_name" else "value", self.schema.required_anywhere).fitted(value)

    def _checked(self, name: str, payload: Payload, verified: Verified) -> list[Part]:
        _checks, check, *path = name.split(".")
        if check not in verified.facts:
            return [Part("…", "words")]
        value = at_path(verified.facts[check], path)
        if name in verified.amounts:
            with suppress(ValueError):  # The system's own currency outranks the proposal's.
                code = at_path(verified.facts[check], ["currency"]) or payload.get(self.currency_field)
                value = money.display(money.parse_amount(value, may_be_zero=True), money.currency_code(code))
        return Words("verified").fitted(value)[0]

    def line(self, payload: Payload, verified: Verified = UNVERIFIED) -> Line:
        named = set(PLACEHOLDER.findall(self.template))
        checked = {name: self._checked(name, payload, verified) for name in named if name.startswith("checks.")}
        written = {name: self._written(name, payload) for name in named - checked.keys()}
        values = checked | {name: parts for name, (parts, _is_whole) in written.items()}
        if verified.name and "customer_name" in named:
            values["customer_name"] = [Part.of(verified.name, "verified")]
        parts = fill(self.template, values)
        # Whom it concerns is added where the template does not say.
        unsaid = {"customer_id": payload.get(self.customer_field), "customer_name": payload.get("customer_name")}
        unsaid = {
            name: value
            for name, value in unsaid.items()
            if value and (self.customer_field if name == "customer_id" else name) not in named
        }
        if customer := customer_parts(unsaid, "" if "customer_name" in named else verified.name):
            parts += fill(_(", for {customer}"), {"customer": customer})
        shown = {name for name, (_parts, is_whole) in written.items() if is_whole}
        shown |= {self.customer_field, "customer_name", "reason"} - named
        shown |= {self.currency_field} if self.amount_field in named else set()
        reason = "" if "reason" in named else one_line(as_text(payload.get("reason", "")))
        paths = {(name,) if name in payload else tuple(name.split(".")) for name in shown}
        shows_all = all(any(leaf[: len(path)] == path for path in paths) for leaf in set(leaf_paths(payload)) - {()})
        return Line(parts, reason, shows_all)


class Own(Templated):
    done = gettext_lazy("Done")

    def __init__(self, name: str, schema: dict[str, Any], template: str, fields: Mapping[str, str]) -> None:
        self.label, self.schema, self.template = label_of(name), Schema(schema), template
        self.subject_field, self.customer_field = fields.get("subject", ""), fields.get("customer", "")
        self.amount_field, self.currency_field = fields.get("amount", ""), fields.get("currency", "")

    def validate(self, payload: Payload) -> Payload:
        payload = self.schema.without_nulls(payload, never_blank=(self.subject_field, self.customer_field))
        for name in (self.subject_field, self.customer_field):
            _tidy(payload, name, lambda value: value if parse_id(value) and isinstance(value, int) else parse_id(value))
        self._check_with_money(payload)
        return payload

    def json_schema(self) -> dict[str, Any]:
        return self.schema.published()

    def sample(self) -> Payload:
        money_fields = {self.amount_field: "129.90", self.currency_field: "EUR"} if self.amount_field else {}
        return self.schema.sample() | money_fields

    def keys(self, payload: Payload) -> Keys:
        subject, customer, amount, currency = (
            str(payload.get(name, "")) if name else ""
            for name in (self.subject_field, self.customer_field, self.amount_field, self.currency_field)
        )
        return (
            Keys(subject, customer, money.to_minor(amount, currency), currency) if amount else Keys(subject, customer)
        )

    def terms(self, payload: Payload) -> list[Term]:
        fixed = NEVER_EDITED | {self.subject_field, self.customer_field, self.currency_field}
        return self._with_amount_control([term for term in self.schema.terms(payload) if term.name not in fixed])


class Extended(Templated):
    def __init__(self, name: str, base: BuiltIn, schema: dict[str, Any], template: str) -> None:
        self.label, self.done, self.subject_field = label_of(name), base.done, base.subject_field
        self.base, self.template = base, template
        self.inherited = base.model.model_fields.keys()
        self.schema = Schema(schema, inherited=self.inherited)
        # Fields of its own by these two names are money too, and count toward limits and totals.
        self.adds_money = {"amount", "currency"} <= self.schema.properties.keys() - self.inherited
        if not self.adds_money and "amount" not in self.inherited:
            self.amount_field = ""

    def validate(self, payload: Payload) -> Payload:
        own = {name: value for name, value in payload.items() if name not in self.inherited}
        validated = self.base.validate({name: value for name, value in payload.items() if name not in own})
        validated |= self.schema.without_nulls(own)
        if self.adds_money:
            self._check_with_money(validated)
        else:
            self.schema.check(validated)
        return validated

    def json_schema(self) -> dict[str, Any]:
        base, own = self.base.json_schema(), self.schema.published()
        narrowed = {
            name: {"allOf": [schema, own["properties"][name]]} if name in own["properties"] else schema
            for name, schema in base["properties"].items()
        }
        required = list(dict.fromkeys(base["required"] + own.get("required", [])))
        return (
            {"description": base["description"]}
            | own
            | {"properties": own["properties"] | narrowed, "required": required}
        )

    def sample(self) -> Payload:
        return (
            self.schema.sample()
            | self.base.sample()
            | ({"amount": "129.90", "currency": "EUR"} if self.adds_money else {})
        )

    def keys(self, payload: Payload) -> Keys:
        return self.base.keys(payload if self.amount_field else payload | {"currency": ""})

    def line(self, payload: Payload, verified: Verified = UNVERIFIED) -> Line:
        if self.template:
            return super().line(payload, verified)
        line, own = self.base.line(payload, verified), [name for name in payload if name not in self.inherited]
        parts, shows_all = list(line.parts), line.shows_all_terms
        for name in own:
            value, is_whole = self._written(name, payload)
            parts += [Part(f", {one_line(label_of(name)).lower()} ", "words"), *value]
            shows_all = shows_all and is_whole
        return Line(parts, line.reason, shows_all)

    def terms(self, payload: Payload) -> list[Term]:
        fixed = {*self.inherited, *NEVER_EDITED, *(["currency"] if self.adds_money else [])}
        own = [term for term in self.schema.terms(payload) if term.name not in fixed]
        return self.base.terms(payload) + self._with_amount_control(own)

    def action(self, payload: Payload) -> str:
        return self.base.action(payload)
