"""Asks the systems of record. This happens in no transaction."""

import json
import logging
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.functional import cached_property

from approvals.cel import evaluate
from approvals.cel.variables import variables
from approvals.changes import Changes
from approvals.checks.facts import LONGEST, Facts
from approvals.checks.results import Result
from approvals.models import Check, OnFail, Proposal
from approvals.tenant_config import TenantConfig
from connectors.base import Call
from connectors.outcomes import Ambiguous, Done, NotTaken, Outcome
from formats.hidden_text import one_line
from formats.messages import Message, edited

logger = logging.getLogger(__name__)

PATIENCE = timedelta(minutes=15)
SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(seconds=1), timedelta(seconds=30)
BROKEN_PAUSE = timedelta(minutes=5)  # A broken check that blocks is tried again, in case it was mended.
MARGIN = timedelta(seconds=10)


def time_needed(checks: list[Check]) -> timedelta:
    return timedelta(seconds=sum(check.connection.timeout_seconds for check in checks)) + MARGIN


@dataclass
class Findings:
    checks_digest: str
    results: list[Result] = field(default_factory=list)
    verified_name: str = ""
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
        return timezone.now() + min(max((timezone.now() - self.unreachable_since) / 2, SHORTEST_PAUSE), LONGEST_PAUSE)

    def columns(self, earlier: list[Result], *, is_pending: bool) -> Changes:
        def is_silence(result: Result) -> bool:
            """It neither raises a warning yet, nor clears one. But nobody may approve past a required check."""
            return result["outcome"] == "unreachable" and not (is_pending and result.get("is_required"))

        results = self.results
        if self.is_worth_waiting:
            last_word = {result["check"]: result for result in earlier}
            kept = (last_word.get(each["check"]) if is_silence(each) else each for each in results)
            results = [result for result in kept if result]
        values: Changes = {
            "check_results": results,
            "check_at": self.try_again_at,
            "unreachable_since": self.unreachable_since,
        }
        if self.unreachable_since is None:
            return values | {"checked_at": timezone.now(), "verified_name": self.verified_name}
        return values | {"verified_name": self.verified_name} if self.verified_name else values


def _broke(check: Check, cause: str) -> Message:
    return Message("The check of {tool} broke. {rest}", tool=check.tool, rest=cause)


class CheckRun:
    def __init__(self, proposal: Proposal, config: TenantConfig) -> None:
        self.proposal, self.checks = proposal, config.checks_of(config.kind_of(proposal))
        self.variables = variables(proposal, config)
        self.findings = Findings(proposal.checks_digest)
        self.answers: dict[tuple[int, str, str], Outcome] = {}  # Several checks often share one question.

    def run(self) -> Findings:
        for check in self.checks:
            result = Result(
                check=check.fingerprint,
                connection=check.connection.name,
                outcome="broken",
                text="",
                facts=[],
                rejects=False,
            )
            try:
                self._try(check, result)
            except evaluate.ExpressionError as error:
                result["text"] = _broke(check, one_line(str(error))[:LONGEST])
            except Exception:  # The answer is another system's. Raising would repeat the check for ever, unseen.
                logger.exception("The check of %s broke on proposal %s", check.tool, self.proposal.pk)
                result["text"] = _broke(check, Message("Its answer could not be read."))
            if check.on_fail == OnFail.REJECT and result["outcome"] != "passed":
                result["is_required"] = True
            self.findings.results.append(result)
        return self.findings

    def _ask(self, check: Check) -> Outcome:
        arguments = evaluate.arguments(check.arguments, evaluate.context(self.variables))
        question = (check.connection_id, check.tool, json.dumps(arguments, sort_keys=True))
        if question not in self.answers:
            call = Call(tool=check.tool, arguments=arguments, traceparent=self.proposal.traceparent)
            self.answers[question] = check.connection.connector.read(call)
        return self.answers[question]

    def _try(self, check: Check, result: Result) -> None:
        system = check.connection.name
        if not check.connection.is_active:
            result["text"] = Message("Not checked: {name} was removed", name=system)
            return
        answer = self._ask(check)
        if isinstance(answer, NotTaken | Ambiguous):
            self.findings.unreachable_since = self.proposal.unreachable_since or timezone.now()
            result["outcome"], result["text"] = (
                "unreachable",
                Message("Not checked: {name} is out of reach", name=system),
            )
            return
        if not isinstance(answer, Done) and answer.is_not_found:
            result["outcome"], result["text"] = "failed", Message("Not found in {name}", name=system)
            result["rejects"] = check.on_fail == OnFail.REJECT
            return
        if not isinstance(answer, Done):
            cause = edited(answer.message, lambda text: one_line(text)[:LONGEST])
            result["text"] = Message("Not checked: {name} refused. {rest}", name=system, rest=cause)
            return
        facts = Facts(check, answer.result, self.proposal.currency)
        result["facts"] = [[path, facts.shown(path)] for path in check.show]
        scope = evaluate.context(self.variables | {"facts": answer.result})
        passed = evaluate.holds(check.holds, scope)
        if passed:
            text = facts.filled(check.ok)
        else:
            text = facts.filled(check.message) or Message("{name} does not bear this out", name=system)
        try:
            name = evaluate.evaluate(check.customer_name, scope) if check.customer_name else None
        except evaluate.ExpressionError:
            if passed:
                raise
            name = None  # A missing name must not soften a failure into a mere warning.
        if isinstance(name, str):
            self.findings.verified_name = one_line(name)[:LONGEST]
        result.update({"outcome": "passed" if passed else "failed", "text": text})
        result["rejects"] = not passed and check.on_fail == OnFail.REJECT
