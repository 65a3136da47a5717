"""Turns Python values into a request's body, and a response into a value or an error."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from email.utils import parsedate_to_datetime
from typing import Any
from uuid import UUID

import httpx2

from mehet_client import errors

ERRORS: dict[int, type[errors.ApiError]] = {
    401: errors.Unauthorized,
    403: errors.Forbidden,
    404: errors.NotFound,
    408: errors.Unavailable,
    409: errors.Conflict,
    413: errors.TooLarge,
    422: errors.Invalid,
    429: errors.RateLimited,
}


def _plain(value: object) -> object:
    if isinstance(value, Decimal):
        return format(value, "f")  # A string keeps every digit, and this format has no exponent.
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")


def encoded(body: Mapping[str, Any]) -> bytes:
    text = json.dumps(body, default=_plain, allow_nan=False, ensure_ascii=False)
    return text.encode(errors="backslashreplace")  # A lone surrogate then reaches the server, which names its field.


def _retry_after(header: str) -> float | None:
    with suppress(ValueError):
        return max(seconds, 0) if math.isfinite(seconds := float(header)) else None
    with suppress(ValueError, TypeError):
        return max((parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds(), 0)
    return None


def decoded(response: httpx2.Response) -> dict[str, Any]:
    """Raises an ApiError for anything but a success in JSON."""
    try:
        body = response.json()
    except ValueError:
        body = None
    if response.is_success and isinstance(body, dict):
        return body
    status, fields = response.status_code, dict[str, str]()
    error = errors.Unavailable if status >= 500 else ERRORS.get(status, errors.ApiError)
    if isinstance(body, dict) and response.headers.get("Content-Type", "").startswith("application/problem+json"):
        message = body.get("detail") or response.reason_phrase
        for each in body.get("errors") or []:
            fields[each["path"]] = f"{fields.get(each['path'], '')} {each['message']}".lstrip()
    else:
        message = f"The response, {status} {response.reason_phrase}, is not from Mehet's API."
        if "Location" in response.headers:
            message += f" It redirects to {response.headers['Location']}."
        if status < 500 and status not in (408, 413, 429):
            # A 404 from some other server must not be taken to mean that the proposal does not exist.
            error, message = errors.ApiError, f"{message} Check the URL."
    raise error(message, status, fields, _retry_after(response.headers.get("Retry-After", "")))
