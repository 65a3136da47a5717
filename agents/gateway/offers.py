"""What every tool that an agent can be offered has. None of them checks authority."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, Self

from django.utils.functional import cached_property

from agents.models import Agent, Span
from agents.traces.context import Parent
from approvals.errors import Invalid
from approvals.kinds.schemas import DIALECT
from approvals.models import Proposal
from approvals.schemas import represent
from approvals.tenant_config import TenantConfig
from connectors.tool_results import (
    Definition,
    Result,
    error_result,
    result_of,
    text_of,
)
from formats.json_schema import Validator, dotted

AWAITS_A_PERSON = (
    "Nothing happens until a person approves. The answer is a proposal, at once: follow it with get_proposal."
)


def require_fit(validator: Validator, value: Any) -> None:
    Invalid.raise_any((dotted(each.path), each.cause) for each in validator.violations(value))


@dataclass(frozen=True)
class Request:
    agent: Agent
    config: TenantConfig
    arguments: dict[str, Any]
    context: Parent
    key: str = ""
    conversation: list[dict[str, Any]] = field(default_factory=list)  # A hosted run's own.
    key_may_recur: bool = True  # Some models number their calls from zero in every answer.


@dataclass(frozen=True)
class Answer:
    result: Result
    status: Span.Status = Span.Status.OK
    code: str = ""
    note: str = ""
    proposal: Proposal | None = None
    was_not_made: bool = False  # The tool surely did nothing.

    @classmethod
    def refusal(cls, code: str, sentence: str, note: str = "") -> Self:
        return cls(error_result(sentence), Span.Status.REFUSED, code, note)

    @classmethod
    def error(cls, code: str, sentence: str, note: str = "") -> Self:
        return cls(error_result(sentence), Span.Status.ERROR, code, note)

    @classmethod
    def of(cls, proposal: Proposal, config: TenantConfig) -> Self:
        return cls(result_of(represent(proposal, config).model_dump(mode="json")), proposal=proposal)

    @property
    def output(self) -> Any:
        """The result as a model or a trace should have it."""
        return self.result.get("structuredContent") or text_of(self.result)


class Offer(ABC):
    name: str

    @property
    @abstractmethod
    def definition(self) -> Definition: ...

    @cached_property
    def validator(self) -> Validator:
        """Raises BrokenSchema."""
        return Validator(self.definition["inputSchema"] | DIALECT)

    @abstractmethod
    def check(self, arguments: dict[str, Any]) -> None:
        """Raises Invalid."""


class Local(Offer):
    """One that Mehet answers from its own database."""

    @abstractmethod
    def answer(self, request: Request) -> Answer: ...
