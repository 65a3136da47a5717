"""Why a request was not carried out, in words that its sender can act on."""

from collections.abc import Iterable
from http import HTTPStatus
from itertools import islice

from django.utils.translation import gettext as _
from pydantic import ValidationError

from formats.json_values import clean_text

MOST_ERRORS = 20


class Refusal(Exception):
    status: HTTPStatus


class NotAllowed(Refusal):
    status = HTTPStatus.FORBIDDEN


class Conflict(Refusal):
    status = HTTPStatus.CONFLICT


class TooLarge(Refusal):
    status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE


class TooMany(Refusal):
    status = HTTPStatus.TOO_MANY_REQUESTS

    def __init__(self, sentence: str, *, retry_after: int) -> None:
        super().__init__(sentence)
        self.retry_after = retry_after


class Outdated(Conflict):
    """The proposal had to be brought up to date. That change is kept, though the request is refused."""


class Invalid(Refusal):
    status = HTTPStatus.UNPROCESSABLE_ENTITY

    def __init__(self, errors: Iterable[tuple[str, str]]) -> None:
        self.errors = [(clean_text(path)[:200], clean_text(cause)[:500]) for path, cause in islice(errors, MOST_ERRORS)]
        super().__init__(" ".join(f"{path}: {cause}" if path else cause for path, cause in self.errors))

    @classmethod
    def of(cls, error: ValidationError) -> "Invalid":
        return cls(
            (".".join(map(str, entry["loc"])), cause_of(entry["type"], entry["msg"])) for entry in error.errors()
        )

    @classmethod
    def raise_any(cls, errors: Iterable[tuple[str, str]]) -> None:
        if (refusal := cls(errors)).errors:
            raise refusal

    def under(self, prefix: str) -> "Invalid":
        return Invalid((f"{prefix}.{path}" if path else prefix, cause) for path, cause in self.errors)


def cause_of(error_type: str, message: str) -> str:
    """pydantic's message as a sentence."""
    plainer = {
        "extra_forbidden": _("There is no such field. Check its spelling."),
        "missing": _("This field is required."),
        "model_type": _("Must be an object."),
        "model_attributes_type": _("Must be an object."),
    }
    return plainer.get(error_type) or message.removeprefix("Value error, ").rstrip(".") + "."
