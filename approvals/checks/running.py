"""Asks the systems of record. This happens in no transaction."""

import json
import logging
from graphlib import TopologicalSorter
from typing import Any

from django.utils import timezone

from approvals.cel import evaluate
from approvals.cel.variables import variables
from approvals.checks.asking import MOST_CALLS, Asker, TooManyCalls, is_silence
from approvals.checks.facts import LONGEST, Facts, together
from approvals.checks.findings import Findings
from approvals.checks.results import OF_THE_CUSTOMER, Result
from approvals.kinds.fields import parse_id
from approvals.models import Check, OnFail, Proposal
from approvals.tenant_config import TenantConfig
from connectors.outcomes import Blocked, CallError, Done, Outcome
from formats.hidden_text import one_line
from formats.ids import id_key
from formats.messages import Message, edited

logger = logging.getLogger(__name__)

LARGEST_FACTS = 256 * 1024  # Characters of JSON. They are stored on the proposal, and every rule is handed them.


class NotChecked(Exception):
    def __init__(self, text: str) -> None:
        self.text = text


class OutOfReach(NotChecked):
    pass


def in_order(checks: list[Check]) -> list[Check]:
    """Each comes after those that it reads. Raises graphlib.CycleError."""
    named = {check.name: position for position, check in enumerate(checks) if check.name}
    reads = {
        position: [named[name] for name in check.checks_read & named.keys()] for position, check in enumerate(checks)
    }
    return [checks[position] for position in TopologicalSorter(reads).static_order()]


def _broke(check: Check, cause: str) -> Message:
    return Message("The check of {tool} broke. {rest}", tool=check.tool, rest=cause)


class CheckRun:
    def __init__(self, proposal: Proposal, config: TenantConfig) -> None:
        self.proposal, self.kind = proposal, config.kind_of(proposal)
        self.checks, self.needed = config.checks_of(self.kind), config.checks_needed(self.kind)
        self.findings = Findings(proposal.checks_digest)
        self.variables = variables(proposal, config) | {"checks": self.findings.facts}
        self.asker = Asker(self.checks, proposal.traceparent)
        self.talks: list[list[dict[str, str]]] = []  # Checks that share a call store its messages once.
        self.out_of_reach: dict[str, str] = {}  # What to say, by the name of the check.

    def run(self) -> Findings:
        results = {id(check): self._result_of(check) for check in in_order(self.checks)}
        self.findings.results += [results[id(check)] for check in self.checks]
        for name in self.out_of_reach.keys() & self.proposal.facts.keys():  # Its last word stands meanwhile.
            self.findings.facts[name] = self.proposal.facts[name]
        self.findings.least_pause = self.asker.least_pause
        return self.findings

    def _result_of(self, check: Check) -> Result:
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
        except OutOfReach as error:
            self.findings.unreachable_since = self.proposal.unreachable_since or timezone.now()
            result["outcome"], result["text"], self.out_of_reach[check.name] = "unreachable", error.text, error.text
        except NotChecked as error:
            result["text"] = error.text
        except TooManyCalls:
            result["text"] = Message("Not checked: it would take more than {count} calls", count=MOST_CALLS)
        except evaluate.ExpressionError as error:
            result["text"] = _broke(check, one_line(str(error))[:LONGEST])
        except Exception:  # The answer is another system's. Raising would repeat the check for ever, unseen.
            logger.exception("The check of %s broke on proposal %s", check.tool, self.proposal.pk)
            result["text"] = _broke(check, Message("Its answer could not be read."))
        is_awaited = check.name in self.needed and check.name not in self.findings.facts
        if result["outcome"] != "passed" and (check.on_fail == OnFail.REJECT or is_awaited):
            result["is_required"] = True
        return result

    def _try(self, check: Check, result: Result) -> None:
        self._require_prerequisites(check)
        items = self._items(check)
        each_arguments = [
            evaluate.arguments(check.arguments, evaluate.context(self.variables | item)) for item in items
        ]
        answers = self.asker.ask(check, each_arguments)
        self._require_answers(check, answers)
        self._keep_facts(check, [answer.result if isinstance(answer, Done) else None for answer in answers])
        system, found, passed = check.connection.name, [], []
        failed: list[str] = []
        for item, answer in zip(items, answers, strict=True):
            if not isinstance(answer, Done):
                failed.append(Message("Not found in {name}", name=system))
                continue
            found.append(facts := Facts(check, answer.result, self.proposal.currency, item))
            result["facts"] = [[path, together([each.shown(path) for each in found])] for path in check.show]
            if (messages := check.connection.connector.messages_in(answer.result)) and messages not in self.talks:
                result["messages"] = messages
                self.talks.append(messages)
            scope = evaluate.context(self.variables | item | {"facts": answer.result})
            if evaluate.holds(check.holds, scope):
                passed.append(facts.filled(check.ok))
            else:
                failed.append(facts.filled(check.message) or Message("{name} does not bear this out", name=system))
            try:
                if check.subject:
                    self.findings.subject = _ids(evaluate.evaluate(check.subject, scope))[0]
                self._note_customer(check, scope)
            except evaluate.ExpressionError:
                if not failed:  # A missing name must not soften a failure into a mere warning.
                    raise
        result.update({"outcome": "failed" if failed else "passed", "text": together(failed or passed)})
        result["rejects"] = bool(failed) and check.on_fail == OnFail.REJECT

    def _require_prerequisites(self, check: Check) -> None:
        if not check.connection.is_active:
            raise NotChecked(Message("Not checked: {name} was removed", name=check.connection.name))
        for name in sorted(check.checks_read):
            if name in self.out_of_reach:
                raise OutOfReach(self.out_of_reach[name])
            if self.findings.facts.get(name) is None:
                raise NotChecked(Message("Not checked: the check {name} has no answer", name=name))

    def _items(self, check: Check) -> list[dict[str, Any]]:
        """The variables that differ from one call to the next."""
        if not check.each:
            return [{}]
        items = evaluate.evaluate(check.each, evaluate.context(self.variables))
        if not isinstance(items, list):
            raise evaluate.ExpressionError("each must come out as a list.")
        if len(items) > MOST_CALLS:
            raise TooManyCalls
        return [{"item": item, "index": index} for index, item in enumerate(items)]

    def _require_answers(self, check: Check, answers: list[Outcome]) -> None:
        """That a record does not exist is an answer."""
        system = check.connection.name
        if any(map(is_silence, answers)):
            raise OutOfReach(Message("Not checked: {name} is out of reach", name=system))
        for answer in answers:
            if isinstance(answer, CallError) and not answer.is_not_found:
                cause = edited(answer.message, lambda text: one_line(text)[:LONGEST])
                if isinstance(answer, Blocked):
                    raise NotChecked(Message("Not checked. {rest}", rest=cause))
                raise NotChecked(Message("Not checked: {name} refused. {rest}", name=system, rest=cause))

    def _keep_facts(self, check: Check, answers: list[Any]) -> None:
        if not check.name:
            return
        facts = {check.name: answers if check.each else answers[0]}
        if len(json.dumps(self.findings.facts | facts, ensure_ascii=False)) > LARGEST_FACTS:
            raise NotChecked(Message("Not checked: the answer of {tool} is too large to keep", tool=check.tool))
        self.findings.facts.update(facts)

    def _note_customer(self, check: Check, scope: Any) -> None:
        if check.customer_id and (ids := _ids(evaluate.evaluate(check.customer_id, scope))):
            self.findings.customer, system = ids[0], check.connection.name
            claim = self.kind.shape.keys(self.proposal.payload).customer
            if claim and id_key(claim) not in map(id_key, ids):
                text = Message(
                    "The agent names customer {claim}, but {name} has {id}", claim=claim, name=system, id=ids[0]
                )
                source = check.fingerprint + OF_THE_CUSTOMER
                self.findings.results.append(
                    Result(check=source, connection=system, outcome="failed", text=text, facts=[], rejects=False)
                )
        if check.customer_name and isinstance(name := evaluate.evaluate(check.customer_name, scope), str):
            self.findings.verified_name = one_line(name)[:LONGEST]


def _ids(value: Any) -> list[str]:
    """A list gives the customer's id first, and then others that an agent may call them by."""
    try:
        return [parse_id(each) for each in (value if isinstance(value, list) else [value]) if each not in (None, "")]
    except ValueError as error:
        raise evaluate.ExpressionError(f"customer_id: {error}") from None
