"""What came of a call, as far as Mehet can know."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from formats.messages import Message


@dataclass(frozen=True)
class Reply:
    """What a target said, where Mehet does not know its service. A kind's `outcome` reads it."""

    status: int
    headers: dict[str, str]  # With lower-case names.
    body: Any  # The JSON that it holds, or else its text.
    is_whole: bool = True
    url: str = field(default="", repr=False)  # Of the request, which a relative Location is resolved against.
    text: str | None = field(default=None, repr=False)  # The body as it was written. None if that is not text.


@dataclass(frozen=True)
class Done:
    result: Any
    is_provisional: bool = False  # The target has accepted it, and will say later how it ended.
    reply: Reply | None = field(default=None, compare=False)
    notice: str = ""  # It happened, but there is something that a person has to know.


@dataclass(frozen=True)
class CallError:
    code: str
    message: str
    retry_after: float = 0
    status: int | None = None
    reply: Reply | None = field(default=None, compare=False)

    @property
    def reached_target(self) -> bool:
        return isinstance(self, Refused | Ambiguous) or self.code in ("rate_limited", "busy")

    @property
    def is_not_found(self) -> bool:
        """Whether a read was told that its record does not exist."""
        return isinstance(self, Refused) and self.status in (404, 410)


class Refused(CallError):
    """By the target's own word, it did not happen."""


class Blocked(CallError):
    """It was never sent, and trying again will not help until someone mends the set-up."""


class Stale(Blocked):
    """It was never sent, because what the approver was shown no longer holds."""


class NotTaken(CallError):
    """It surely did not happen, and may work later."""


class Ambiguous(CallError):
    """It may have happened."""


class Indeterminate(Ambiguous):
    """It may have happened, and sending it again would not tell, even under the same key."""


@dataclass(frozen=True)
class Pending(Indeterminate):
    """The target has accepted it, and has not finished."""

    poll: dict[str, Any] = field(default_factory=dict)  # The fields of the `Call` that asks how it has ended.


Outcome = Done | CallError


class CallFailed(Exception):
    """Ends a connector's work with this outcome."""

    def __init__(self, call_error: CallError) -> None:
        super().__init__(call_error.code)
        self.call_error = call_error


def never_sent(call_error: CallError, code: str = "not_sent") -> CallError:
    """What an error in a step before the request that acts means for the action."""
    kind = Blocked if isinstance(call_error, Refused | Blocked) else NotTaken
    return kind(code, call_error.message, call_error.retry_after)


def seconds_to_wait(retry_after: str) -> float:
    if re.fullmatch(r"\s*[0-9]+(\.[0-9]*)?\s*", retry_after):
        return float(retry_after)
    try:
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError, OverflowError):
        return 0


def error_from_status(status: int, *, said: str = "", retry_after: str = "") -> CallError:
    """The meaning of an HTTP status other than 2xx."""
    if said:
        message = Message("The target answered {status}: {said}", status=status, said=said)
    else:
        message = Message("The target answered {status}.", status=status)
    if status == 429:
        return NotTaken("rate_limited", message, seconds_to_wait(retry_after), status)
    if 400 <= status < 500 and status not in (408, 409):
        return Refused("refused", message, status=status)
    return Ambiguous("unclear_answer", message, seconds_to_wait(retry_after), status)
