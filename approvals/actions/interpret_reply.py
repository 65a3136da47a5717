"""Decides what a target's reply to an action means: by the kind's `outcome`, or else by the usual signs."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import cel
from django.utils.translation import gettext_noop

from approvals.cel import evaluate
from approvals.models import Kind
from approvals.models.kind import VERDICTS
from connectors.base import Call
from connectors.doubtful_replies import doubt_in
from connectors.network.exchange import location_in
from connectors.outcomes import (
    CallError,
    Done,
    Indeterminate,
    NotTaken,
    Outcome,
    Pending,
    Refused,
    Reply,
    seconds_to_wait,
)
from formats.hidden_text import one_line
from formats.messages import Message

LONGEST_QUOTE = 300
STATUSES_OF_AN_ENDING = (302, 303, 402, 422)  # A redirect to the result, or the action's own refusal.
DOUBTS = {
    "web_page": gettext_noop("The target answered with a web page, perhaps one for signing in."),
    "unreadable_reply": gettext_noop("The target's answer could not be read."),
    "reports_failure": gettext_noop("The target answered {status}, but reports a failure: {said}"),
    "reports_waiting": gettext_noop("The target answered {status}, but has not finished: {said}"),
    "not_done": gettext_noop("The target answered {status}, which the kind does not count as done: {said}"),
}


def _holds(source: str, scope: cel.Context) -> bool:
    with suppress(evaluate.ExpressionError):
        return evaluate.holds(source, scope)
    return False


def _variables(reply: Reply) -> dict[str, Any]:
    return {"reply": {"status": reply.status, "headers": reply.headers, "body": reply.body}}


def _verdict(kind: Kind, reply: Reply, among: tuple[str, ...] = VERDICTS) -> str:
    if not kind.outcome:
        return ""
    scope = evaluate.context(_variables(reply))
    return next((name for name in among if name in kind.outcome and _holds(kind.outcome[name], scope)), "")


def _quoted(reply: Reply) -> str:
    text = reply.body if isinstance(reply.body, str) else json.dumps(reply.body, ensure_ascii=False)
    return one_line(text[:LONGEST_QUOTE]) or "—"


def _answered(reply: Reply) -> Message:
    return Message("The target answered {status}: {said}", status=reply.status, said=_quoted(reply))


def _wait_asked_in(reply: Reply) -> float:
    return seconds_to_wait(reply.headers.get("retry-after", ""))


def _as_done(outcome: Outcome, reply: Reply) -> Done:
    return outcome if isinstance(outcome, Done) else Done(None if isinstance(reply.body, str) else reply.body)


def _as_pending(kind: Kind, reply: Reply, known: Mapping[str, Any]) -> Indeterminate:
    try:
        if kind.poll_tool:
            arguments = evaluate.arguments(kind.poll_arguments, evaluate.context({**known, **_variables(reply)}))
            poll = Call(tool=kind.poll_tool, arguments=arguments)
            cause = kind.connection.connector.objection_to(poll)
        else:
            poll = Call(location=location_in(reply))
            cause = "" if poll.location else Message("Its reply has no Location on the connection's own origin.")
    except evaluate.ExpressionError as error:
        cause = one_line(str(error))[:LONGEST_QUOTE]
    if cause:
        return Indeterminate(
            "cannot_poll", Message("The target has accepted it, but cannot be asked how it ends. {rest}", rest=cause)
        )
    return Pending("pending", _answered(reply), _wait_asked_in(reply), poll=asdict(poll))


def judged(outcome: Outcome, kind: Kind, known: Mapping[str, Any]) -> Outcome:
    """`known` holds the proposal's variables, which a poll's arguments can read."""
    if (reply := outcome.reply) is None:
        return outcome
    match _verdict(kind, reply):
        case "retry":
            return NotTaken("busy", _answered(reply), _wait_asked_in(reply))
        case "refused":
            return Refused("refused", _answered(reply))
        case "pending":
            return _as_pending(kind, reply, known)
        case "done":
            return _as_done(outcome, reply)
    if isinstance(outcome, Done) and (doubt := "not_done" if "done" in kind.outcome else doubt_in(reply)):
        # An idempotent target would only give the same answer again.
        return Indeterminate(doubt, Message(DOUBTS[doubt], status=reply.status, said=_quoted(reply)))
    return outcome


def judged_poll(outcome: Outcome, kind: Kind) -> Outcome:
    """Done, Refused, or NotTaken for an answer that settles nothing."""
    if (reply := outcome.reply) is None:
        return NotTaken("no_answer", outcome.message if isinstance(outcome, CallError) else "")
    # Any other error is about the poll, whatever the kind's expressions would make of it.
    is_about_the_action = reply.is_whole and (isinstance(outcome, Done) or reply.status in STATUSES_OF_AN_ENDING)
    match _verdict(kind, reply, among=("refused", "done")) if is_about_the_action else "":
        case "refused":
            return Refused("refused", _answered(reply))
        case "done":
            return _as_done(outcome, reply)
    return NotTaken("not_finished", _answered(reply), _wait_asked_in(reply))
