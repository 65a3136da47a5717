"""Recognises a 2xx reply that casts doubt on itself.

A false doubt costs a person a look, and a false success leaves a customer unpaid. So the lists are generous.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from connectors.outcomes import Reply

PAGE = re.compile(r"<(!doctype\s+html|html|head|body|title|meta|form|script)[\s>]", re.IGNORECASE)
SOAP_FAULT = re.compile(r"<(\w+:)?Fault[\s>]")
UNREADABLE = re.compile(r'\s*(\{\s*"|\[\s*\{|\x1f)')  # JSON that did not parse, or gzip that nobody asked for.
LONGEST_WORD = 40
LONGEST_SENTENCE = 300
FAILURE_IN_WORDS = re.compile(
    r"^\W*(error|fatal|exception|fail|failure)\b"
    r"|\b(failed|declined|denied|unauthori[sz]ed|forbidden|not found|could not|unable to)\b",
    re.IGNORECASE,
)
FIELD_IN_TEXT = re.compile(r"<(?:\w+:)?(\w+)>([^<]*)(?=</)|(?:^|[&\s])(\w+)=([^&\s]*)")  # Of XML, or of a form.

# Names and values are compared by their letters alone, so userErrors and user_errors are one.
SUCCESS_NAMES = {"success", "successful", "succeeded", "issuccess", "issuccessful", "ok"}
ERROR_NAMES = re.compile(r"(\w*user|is|has)?err(ors?)?(no|code|messages?|msg|description)?|fault|exception|failure\w*")
STATUS_NAMES = {"status", "state", "result", "outcome", "ack", "code", "statuscode", "resultcode", "refundstatus"}
# These hold the reply proper, or the thing that was made. The state of an order or a customer says nothing of it.
ENVELOPES = re.compile(
    r"data|meta|status|outcome|(result|response|refund|transaction|payout|credit|job|task|operation)s?"
)
NO_ERROR = {"", "0", "false", "none", "null", "ok", "success", "noerror"}
FAILED = re.compile(
    r"false|ko|nok|(?!noerror)\w*(fail(ed|ure)?|error(ed)?|declined|denied|rejected|refused)|cancell?ed|aborted|expired|invalid"
    r"|unsuccessful|blocked|forbidden|unauthori[sz]ed|notfound|timeout|timedout|[45]\d\d"
)
WAITING = re.compile(
    r"(pending|awaiting|waiting|requires|needs)\w*|(en)?queued|accepted|received|submitted|scheduled|initiated"
    r"|processing|inprogress|running|started|onhold|deferred|(in|under)review|actionrequired|202"
)


def _letters(value: Any) -> str:
    return re.sub(r"[\W_]", "", str(value)[:LONGEST_WORD]).lower()


def _is_error(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_is_error, value.values()))
    return any(map(_is_error, value)) if isinstance(value, list) else _letters(value) not in NO_ERROR


def _verdicts(value: Any, *, is_graphql_data: bool = False) -> Iterator[tuple[str, Any]]:
    """The fields that speak of the request. Those of a record deep inside the reply do not."""
    if isinstance(value, list):
        for item in value:
            yield from _verdicts(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield (letters := _letters(name)), item
            if ENVELOPES.fullmatch(letters) or is_graphql_data or len(value) == 1:
                yield from _verdicts(item, is_graphql_data=letters == "data")


def _fields(body: Any) -> Iterable[tuple[str, Any]]:
    if not isinstance(body, str | bool):
        return _verdicts(body)
    fields = FIELD_IN_TEXT.findall(body) if isinstance(body, str) else []
    return [(_letters(tag or name), text or value) for tag, text, name, value in fields] or [("status", body)]


def _doubts(body: Any) -> Iterator[str]:
    if isinstance(body, str):
        if PAGE.search(body):
            yield "web_page"
        if UNREADABLE.match(body):
            yield "unreadable_reply"
    sentence = body.get("message") if isinstance(body, dict) and len(body) == 1 else body
    if isinstance(sentence, str) and (
        SOAP_FAULT.search(sentence) or FAILURE_IN_WORDS.search(sentence[:LONGEST_SENTENCE])
    ):
        yield "reports_failure"
    for name, value in _fields(body):
        if ERROR_NAMES.fullmatch(name) and _is_error(value):
            yield "reports_failure"
        word = "" if isinstance(value, dict | list) else _letters(value)
        if (name in SUCCESS_NAMES and word in ("false", "0", "no")) or (
            name in STATUS_NAMES and FAILED.fullmatch(word)
        ):
            yield "reports_failure"
        if name in STATUS_NAMES and WAITING.fullmatch(word):
            yield "reports_waiting"


def doubt_in(reply: Reply) -> str:
    """The code of what keeps a 2xx from counting as a success, if anything does."""
    if reply.status == 202:
        return "reports_waiting"
    return next(_doubts(reply.body), "") if reply.is_whole else "unreadable_reply"
