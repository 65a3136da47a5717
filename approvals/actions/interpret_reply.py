"""Decides what a target's reply to an action means: by the kind's `outcome`, or else by the usual signs."""

import json
from contextlib import suppress

import cel
from django.utils.translation import gettext_noop

from approvals.cel import evaluate
from approvals.models import Kind
from approvals.models.kind import VERDICTS
from connectors.doubtful_replies import doubt_in
from connectors.outcomes import Done, Indeterminate, NotTaken, Outcome, Refused, Reply, seconds_to_wait
from formats.hidden_text import one_line
from formats.messages import Message

LONGEST_QUOTE = 300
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


def _verdict(kind: Kind, reply: Reply) -> str:
    if not kind.outcome:
        return ""
    scope = evaluate.context({"reply": {"status": reply.status, "headers": reply.headers, "body": reply.body}})
    return next((name for name in VERDICTS if name in kind.outcome and _holds(kind.outcome[name], scope)), "")


def _quoted(reply: Reply) -> str:
    text = reply.body if isinstance(reply.body, str) else json.dumps(reply.body, ensure_ascii=False)
    return one_line(text[:LONGEST_QUOTE]) or "—"


def judged(outcome: Outcome, kind: Kind) -> Outcome:
    if (reply := outcome.reply) is None:
        return outcome
    match _verdict(kind, reply):
        case "retry":
            wait = seconds_to_wait(reply.headers.get("retry-after", ""))
            return NotTaken(
                "busy",
                Message("The target answered {status}: {said}", status=reply.status, said=_quoted(reply)),
                wait,
            )
        case "refused":
            return Refused(
                "refused",
                Message("The target answered {status}: {said}", status=reply.status, said=_quoted(reply)),
            )
        case "done":
            return outcome if isinstance(outcome, Done) else Done(None if isinstance(reply.body, str) else reply.body)
    if isinstance(outcome, Done) and (doubt := "not_done" if "done" in kind.outcome else doubt_in(reply)):
        # An idempotent target would only give the same answer again.
        return Indeterminate(doubt, Message(DOUBTS[doubt], status=reply.status, said=_quoted(reply)))
    return outcome
