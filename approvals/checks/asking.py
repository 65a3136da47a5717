"""Makes the calls of one run of a proposal's checks, within bounds."""

import json
import time
from datetime import timedelta
from typing import Any

from approvals.models import Check
from connectors.base import Call
from connectors.outcomes import Ambiguous, CallError, NotTaken, Outcome

MOST_CALLS = 100  # For one run. Checks that ask the same question share one call.
AT_ONCE = 5
TIMEOUTS_FOR_A_LIST = 4
SECONDS_FOR_A_CALL, LONGEST_RETRY_AFTER = 3, 900
MARGIN = timedelta(seconds=10)
UNASKED = NotTaken("timeout", "The checks took too long.")


class TooManyCalls(Exception):
    pass


def _seconds_to_start_calls(checks: list[Check]) -> int:
    return sum(check.connection.timeout_seconds * (TIMEOUTS_FOR_A_LIST if check.each else 1) for check in checks)


def time_needed(checks: list[Check]) -> timedelta:
    last_call = max((check.connection.timeout_seconds for check in checks), default=0)
    return timedelta(seconds=_seconds_to_start_calls(checks) + last_call) + MARGIN


def is_silence(answer: Outcome) -> bool:
    return isinstance(answer, NotTaken | Ambiguous)


class Asker:
    def __init__(self, checks: list[Check], traceparent: str) -> None:
        self.deadline, self.traceparent = time.monotonic() + _seconds_to_start_calls(checks), traceparent
        self.answers: dict[tuple[int, str, str], Outcome] = {}

    @property
    def least_pause(self) -> timedelta:
        """Before another run. It repeats every call, and must leave a throttled system some for the actions."""
        asked_for = [answer.retry_after for answer in self.answers.values() if isinstance(answer, CallError)]
        own = SECONDS_FOR_A_CALL * len(self.answers) if len(self.answers) > AT_ONCE else 0
        return timedelta(seconds=min(max([own, *asked_for]), LONGEST_RETRY_AFTER))

    def ask(self, check: Check, each_arguments: list[dict[str, Any]]) -> list[Outcome]:
        questions = [(check.connection_id, check.tool, json.dumps(each, sort_keys=True)) for each in each_arguments]
        new = {
            question: each
            for question, each in zip(questions, each_arguments, strict=True)
            if question not in self.answers
        }
        if len(self.answers) + len(new) > MOST_CALLS:
            raise TooManyCalls
        waiting = list(new)
        while waiting and time.monotonic() < self.deadline:
            batch, waiting = waiting[:AT_ONCE], waiting[AT_ONCE:]
            calls = [Call(tool=check.tool, arguments=new[each], traceparent=self.traceparent) for each in batch]
            answers = check.connection.connector.read_all(calls)
            self.answers.update(zip(batch, answers, strict=True))
            if any(map(is_silence, answers)):  # A system that is down or throttling gets no more.
                break
        return [self.answers.get(question, UNASKED) for question in questions]
