"""Warnings and errors that programs get in English, and people read in their own language."""

import re
from collections.abc import Callable
from typing import Any, Self

from django.utils.translation import gettext

from formats import money

PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


def _filled(template: str, parameters: dict[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: parameters.get(found[1], found[0]), template)


class Message(str):
    """An English sentence that remembers its code and parameters. The code is its template in the translation catalog.

    It compares as its English text. String operations return a plain string, which is shown as it is.
    """

    code: str
    parameters: dict[str, str]  # A parameter can be a message too.

    def __new__(cls, code: str, /, **parameters: object) -> Self:
        texts = {name: value if isinstance(value, str) else str(value) for name, value in parameters.items()}
        message = super().__new__(cls, _filled(code, texts))
        # A parameter that the sentence does not show would be stored unseen, and erasure would miss it.
        message.code, message.parameters = code, {name: text for name, text in texts.items() if f"{{{name}}}" in code}
        return message


def to_json(text: str) -> Any:
    if not isinstance(text, Message):
        return text
    return {"code": text.code, "parameters": {name: to_json(value) for name, value in text.parameters.items()}}


def from_json(stored: Any) -> str:
    if isinstance(stored, str):
        return stored
    return Message(stored["code"], **{name: from_json(value) for name, value in stored["parameters"].items()})


def edited(text: str, edit: Callable[[str], str]) -> str:
    """`edit(text)`, which stays a message if editing its parameters has the same effect."""
    result = edit(str(text))
    if not isinstance(text, Message):
        return result
    message = Message(text.code, **{name: edited(value, edit) for name, value in text.parameters.items()})
    return message if message == result else result


def joined(texts: list[str]) -> str:
    numbered = {str(number): text for number, text in enumerate(texts)}
    template = " · ".join(f"{{{number}}}" for number in numbered)
    return Message(template, **numbered)


def _translated(text: str) -> str:
    if not isinstance(text, Message):
        return text
    return _filled(gettext(text.code), {name: _translated(value) for name, value in text.parameters.items()})


def translated(text: str, currency: str = "") -> str:
    """In the active language, with its amounts in `currency` written as that language writes them."""
    return money.redisplayed(_translated(text), currency)
