"""The field types that the built-in kinds share."""

import datetime
import re
from typing import Annotated, Any

from django.utils.translation import gettext as _
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

from formats import money
from formats.hidden_text import has_hidden, one_line
from formats.json_values import is_blank

LONGEST_ID = 100


def parse_id(value: Any) -> str:
    if isinstance(value, int) and not isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str):
        raise ValueError(_("Must be a string or an integer."))
    text = value.strip()
    if not text:
        raise ValueError(_("Must not be empty."))
    if len(text) > LONGEST_ID:
        raise ValueError(_("Must have %d characters at most.") % LONGEST_ID)
    # Two ids that look the same must be the same, or a duplicate would go unnoticed.
    if has_hidden(text) or one_line(text) != text:
        raise ValueError(_("Must not hold invisible characters, line breaks or runs of spaces."))
    return text


def _amount(value: Any, info: ValidationInfo) -> str:
    return format(money.parse_amount(value, info.data.get("currency")), "f")


def _date(value: Any) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"\d{4}-\d\d-\d\d", value.strip()):
        raise ValueError(_("Must be a date written as YYYY-MM-DD."))
    return datetime.date.fromisoformat(value.strip()).isoformat()


def _visible(text: str) -> str:
    if not one_line(text):
        raise ValueError(_("Must not be empty."))
    return text


def text_of_at_most(length: int) -> StringConstraints:
    return StringConstraints(strict=True, strip_whitespace=True, max_length=length)


Id = Annotated[
    str,
    BeforeValidator(parse_id),
    WithJsonSchema({"type": ["string", "integer"], "minLength": 1, "maxLength": LONGEST_ID}),
]
# A model must declare `currency` before `amount`, which is checked against it.
Amount = Annotated[
    str,
    BeforeValidator(_amount),
    WithJsonSchema({"type": ["string", "number"]}),
    Field(description="Above zero, with no more decimals than the currency has, such as 129.90."),
]
Currency = Annotated[str, BeforeValidator(money.currency_code), Field(description="An ISO 4217 code, such as EUR.")]
Date = Annotated[str, BeforeValidator(_date), WithJsonSchema({"type": "string", "format": "date"})]
Name = Annotated[str, text_of_at_most(200)]
Reason = Annotated[str, text_of_at_most(2000), AfterValidator(_visible)]
Message = Annotated[str, text_of_at_most(20_000)]
# Models and forms send an empty string for what they do not know.
BLANK_IS_ABSENT = BeforeValidator(lambda value: None if is_blank(value) else value)
OptionalId = Annotated[Id | None, BLANK_IS_ABSENT]


class Strict(BaseModel):
    """An unknown field is an error, and a null counts as absent."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return without_nulls(cls, data) if isinstance(data, dict) else data


def without_nulls(model: type[BaseModel], data: dict[str, Any]) -> dict[str, Any]:
    known = {field.alias or name for name, field in model.model_fields.items()}
    return {name: value for name, value in data.items() if value is not None or name not in known}
