"""Pydantic types that take a value as people write it in YAML."""

from typing import Annotated, Any

from pydantic import BeforeValidator


def _text(value: Any) -> Any:
    return str(value) if isinstance(value, int) and not isinstance(value, bool) else value


def _quoted(value: Any) -> Any:
    if not isinstance(value, str):
        raise ValueError("Put it in quotes, or YAML reads it as something other than text.")
    return value


def listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Must be a whole number.")
    return value


Text = Annotated[str, BeforeValidator(_text)]
ExactText = Annotated[str, BeforeValidator(_quoted)]  # YAML reads 0123 as 83, which would spoil a secret.
Texts = Annotated[list[Text], BeforeValidator(listed)]
Whole = Annotated[int, BeforeValidator(_not_boolean)]
