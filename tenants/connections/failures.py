"""Turns an exception into an outcome, and makes any outcome safe to store."""

import json
from dataclasses import replace
from typing import Any

import httpx2

from tenants.connections.addresses import AddressRefused
from tenants.connections.outcomes import Ambiguous, Blocked, Done, NotTaken, Outcome, Trouble
from tenants.connections.wire import ReplyTooLarge, Wire
from tenants.storable import clean_text, made_storable

LONGEST_MESSAGE = 500
SHORTEST_SECRET = 8


def first_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def trouble_of_error(error: Exception, wire: Wire) -> Trouble:
    cause = first_cause(error)
    if isinstance(cause, TimeoutError | httpx2.TimeoutException):
        code, what = "timeout", f"no answer came within {wire.timeout:g} s"
    elif isinstance(cause, httpx2.ConnectError | AddressRefused | ReplyTooLarge):
        code, what = "cut_reply", str(cause).rstrip(".")
    else:  # The text of other errors can quote a header.
        code, what = "cut_reply", f"the reply was cut off or unreadable ({type(cause).__name__})"
    if wire.sent:
        return Ambiguous(code, f"The request was sent, but {what}.")
    if isinstance(cause, AddressRefused):
        return Blocked("address_refused", str(cause))
    return NotTaken("unreachable", f"Could not reach the target: {what}.")


def safe_to_store(outcome: Outcome, secrets: list[str]) -> Outcome:
    """Targets echo credentials in their replies, and send characters that no database takes."""

    def hidden(value: Any) -> Any:
        if isinstance(value, dict):
            return {hidden(key): hidden(item) for key, item in value.items()}
        if isinstance(value, list):
            return [hidden(item) for item in value]
        if isinstance(value, str):
            for secret in secrets:
                if len(secret) >= SHORTEST_SECRET:  # Anything shorter would match ordinary text.
                    value = value.replace(secret, "[hidden]").replace(json.dumps(secret)[1:-1], "[hidden]")
        return value

    if isinstance(outcome, Done):
        return replace(outcome, result=hidden(made_storable(outcome.result)))
    return replace(outcome, message=clean_text(hidden(outcome.message))[:LONGEST_MESSAGE])
