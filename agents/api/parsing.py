"""Reads a request's body and headers without losing or guessing anything."""

import json
from http import HTTPStatus
from typing import Any

from django.http import HttpRequest

from approvals.errors import Invalid, Refusal
from formats.json_values import DEEPEST, exact_number, faults


class NotJson(Refusal):
    status = HTTPStatus.BAD_REQUEST


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for name, value in pairs:
        if name in result:
            raise Invalid([(name, "This field is given twice.")])
        result[name] = value
    return result


def json_body(request: HttpRequest) -> Any:
    try:
        body = json.loads(request.body, parse_float=exact_number, object_pairs_hook=_object)
    except RecursionError:
        raise Invalid([("", f"The body is nested more than {DEEPEST} levels deep.")]) from None
    except (ValueError, ArithmeticError) as error:
        raise NotJson(f"The body is not JSON in UTF-8: {error}.") from error
    Invalid.raise_any(faults(body))
    return body


def idempotency_key(request: HttpRequest) -> str:
    given = request.headers.get("Idempotency-Key")
    if given is None:
        return ""
    key = given.strip()
    if len(key) > 1 and key[0] == key[-1] == '"':  # The IETF draft quotes it; most clients do not.
        key = key[1:-1]
    if not 0 < len(key) <= 255 or not key.isprintable():
        raise Invalid([("Idempotency-Key", "Must have between 1 and 255 printable characters.")])
    return key
