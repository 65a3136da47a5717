"""What one run of a proposal's checks found, and what of that is stored."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone
from django.utils.functional import cached_property

from approvals.changes import Changes
from approvals.checks.results import OF_THE_CUSTOMER, Result
from formats.ids import id_key

PATIENCE = timedelta(minutes=15)
SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(seconds=1), timedelta(seconds=30)
BROKEN_PAUSE = timedelta(minutes=5)  # A broken check that blocks is tried again, in case it was mended.


@dataclass
class Findings:
    checks_digest: str
    results: list[Result] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    verified_name: str = ""
    subject: str = ""
    customer: str = ""
    least_pause: timedelta = timedelta()
    unreachable_since: datetime | None = None

    @cached_property
    def is_worth_waiting(self) -> bool:
        """Whether a system is out of reach, and has not been for long enough to call that a warning."""
        return self.unreachable_since is not None and timezone.now() - self.unreachable_since < PATIENCE

    @property
    def try_again_at(self) -> datetime | None:
        if self.unreachable_since is None:
            is_blocked = any(each["outcome"] == "broken" and each.get("is_required") for each in self.results)
            return timezone.now() + BROKEN_PAUSE if is_blocked else None
        pause = min(max((timezone.now() - self.unreachable_since) / 2, SHORTEST_PAUSE), LONGEST_PAUSE)
        return timezone.now() + max(pause, self.least_pause)

    def columns(self, earlier: list[Result], *, is_pending: bool) -> Changes:
        def is_silence(result: Result) -> bool:
            """It neither raises a warning yet, nor clears one. But nobody may approve past a required check."""
            return result["outcome"] == "unreachable" and not (is_pending and result.get("is_required"))

        results = self.results
        if self.is_worth_waiting:
            last_word = {result["check"]: result for result in earlier}
            kept = (last_word.get(each["check"]) if is_silence(each) else each for each in results)
            results = [result for result in kept if result]
        silent = {each["check"] + OF_THE_CUSTOMER for each in self.results if each["outcome"] == "unreachable"}
        values: Changes = {
            "check_results": [each for each in earlier if each["check"] in silent] + results,
            "facts": self.facts,
            "check_at": self.try_again_at,
            "unreachable_since": self.unreachable_since,
        }
        if self.subject:
            values |= {"subject": self.subject, "subject_key": id_key(self.subject)}
        if self.customer:
            values |= {"customer": self.customer, "customer_key": id_key(self.customer)}
        if self.unreachable_since is None:
            return values | {"checked_at": timezone.now(), "verified_name": self.verified_name}
        return values | {"verified_name": self.verified_name} if self.verified_name else values
