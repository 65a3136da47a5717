"""Turns an exception into an outcome, and makes any outcome safe to store."""

from dataclasses import replace
from typing import Any

import httpx2

from connectors.network.address_guard import AddressRefused
from connectors.network.client import ReplyTooLarge, TrackedTransport
from connectors.outcomes import Ambiguous, Blocked, CallError, CallFailed, Done, Indeterminate, NotTaken, Outcome
from connectors.redaction import map_texts, without_secrets
from connectors.tool_results import TOO_DEEP
from formats.json_values import DEEPEST_REPLY, is_too_deep, made_storable
from formats.messages import Message, edited

LONGEST_MESSAGE = 500


def first_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def error_from_exception(error: Exception, transport: TrackedTransport) -> CallError:
    cause = first_cause(error)
    if isinstance(cause, CallFailed):
        return cause.call_error
    code = "timeout" if isinstance(cause, TimeoutError | httpx2.TimeoutException) else "cut_reply"
    if code == "timeout":
        what: str = Message("no answer came within {seconds} s", seconds=f"{transport.timeout:g}")
    elif isinstance(cause, httpx2.ConnectError | AddressRefused | ReplyTooLarge):
        what = str(cause).rstrip(".")
    else:  # The text of other errors can quote a header.
        what = Message("the reply was cut off or unreadable ({error})", error=type(cause).__name__)
    if transport.sent:
        return Ambiguous(code, Message("The request was sent, but {rest}.", rest=what))
    if isinstance(cause, AddressRefused):
        return Blocked("address_refused", cause.args[0])
    return NotTaken("unreachable", Message("Could not reach the target: {rest}.", rest=what))


def safe_to_relay(outcome: Outcome, secrets: list[str]) -> Outcome:
    """A result that goes to an agent need not fit a database. Only a credential, or half a character, is replaced."""
    if not isinstance(outcome, Done):
        return safe_to_store(outcome, secrets)
    if is_too_deep(outcome.result):
        return Indeterminate(TOO_DEEP, f"The reply is nested more than {DEEPEST_REPLY} levels deep.")
    whole = map_texts(outcome.result, lambda text: text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    return Done(without_secrets(whole, secrets))


def safe_to_store(outcome: Outcome, secrets: list[str]) -> Outcome:
    """Targets echo credentials in their replies, and send characters that no database takes."""

    def safe(value: Any) -> Any:
        return without_secrets(made_storable(value), secrets)

    reply = outcome.reply
    if isinstance(outcome, Done):
        result = edited(outcome.result, safe) if isinstance(outcome.result, Message) else safe(outcome.result)
        if reply:
            reply = replace(reply, body=result if reply.body is outcome.result else safe(reply.body), text=None)
        return replace(outcome, result=result, reply=reply)
    reply = reply and replace(reply, body=safe(reply.body), text=None)
    return replace(outcome, message=edited(outcome.message, lambda text: safe(text)[:LONGEST_MESSAGE]), reply=reply)
