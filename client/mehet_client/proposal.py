from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NoReturn, Self

from mehet_client.errors import Edited, NotExecuted, OutcomeUnknown, StillOpen
from mehet_client.records import Attachment, Change, Decision, Notice, Question

State = Literal["pending", "approved", "executing", "executed", "failed", "unknown", "rejected", "expired", "withdrawn"]

MEANINGS = {
    "pending": "Nobody has approved it yet, and nothing has been done.",
    "approved": "It has not been carried out yet.",
    "executing": "It is being carried out.",
    "executed": "It was carried out.",
    "failed": "It was approved, but could not be carried out.",
    "unknown": "It may or may not have been carried out. Do not propose it again: a person will find out.",
    "rejected": "Nothing was done.",
    "expired": "Nobody decided in time, and nothing was done.",
    "withdrawn": "Nothing was done.",
}


@dataclass(frozen=True, repr=False)
class Proposal:
    """A proposal as it stood when it was read."""

    id: str
    kind: str
    state: State
    settled: bool
    version: int
    sequence: int
    line: str
    payload: dict[str, Any]
    original_payload: dict[str, Any] | None
    rationale: str
    evidence: list[dict[str, str]]
    attachments: list[Attachment]
    conversation: list[dict[str, str | None]]
    questions: list[Question]
    flags: list[Notice]
    approvals_needed: int
    decisions: list[Decision]
    result: Any
    error: Notice | None
    after: str | None
    metadata: dict[str, Any]
    trace_id: str | None
    url: str
    created_at: datetime
    expires_at: datetime
    not_before: datetime | None
    raw: dict[str, Any]  # The server's JSON, with any fields that this version does not know.

    @property
    def has_outcome(self) -> bool:
        """Whether it is settled or unknown, which is where a wait ends."""
        return self.settled or self.state == "unknown"

    @property
    def changes(self) -> dict[str, Change]:
        """The payload's fields that a supervisor edited."""
        before, after = self.original_payload, self.payload
        if before is None:
            return {}
        pairs = {name: Change(before.get(name), after.get(name)) for name in before | after}
        return {name: pair for name, pair in pairs.items() if pair.proposed != pair.edited}

    @property
    def open_question(self) -> Question | None:
        is_open = self.state == "pending" and self.questions and self.questions[-1].answer is None
        return self.questions[-1] if is_open else None

    @property
    def summary(self) -> str:
        """The state, any edit and the reason in plain sentences, to give a model as a tool's result."""
        sentences = [f"The proposal “{self.line}” is {self.state}.", MEANINGS.get(self.state, "")]
        for name, (proposed, edited) in self.changes.items():
            sentences.append(f"A supervisor changed {name} from {proposed!r} to {edited!r}.")
        if self.state == "rejected" and self.decisions and self.decisions[-1].reason:
            sentences.append(f"Reason: {self.decisions[-1].reason}")
        if self.error:
            sentences.append(self.error.message)
        if question := self.open_question:
            sentences.append(f"A supervisor asks: {question.text}")
        return " ".join(filter(None, sentences))

    def require_executed(self, *, allow_edit: bool = False) -> Self:
        """Raises an OutcomeError unless the action happened, and on the terms that were proposed."""
        if self.state == "unknown":
            raise OutcomeUnknown(self)
        if self.state != "executed":
            raise NotExecuted(self) if self.settled else StillOpen(self)
        if self.changes and not allow_edit:
            raise Edited(self)
        return self

    def __bool__(self) -> NoReturn:
        # Otherwise `if mehet.wait(proposal):` would take a rejection for a success.
        raise TypeError("A proposal is neither true nor false. Read its state, or call require_executed().")

    def __repr__(self) -> str:
        edited = f", edited: {', '.join(self.changes)}" if self.changes else ""
        return f"<Proposal {self.id}: {self.kind}, {self.state}{edited}>"
