"""What an agent may bring beside a proposal's terms, over REST and over MCP alike."""

from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import AwareDatetime, Field

from approvals.kinds.fields import Message, Name, Strict, text_of_at_most

MOST_LINKS = 20
MOST_ATTACHMENTS_AT_ONCE = 10
MOST_ATTACHMENTS = 30  # With those of answers and repeats.
MOST_MESSAGES = 200
LONGEST_MESSAGE = 20_000


class Evidence(Strict):
    label: Name
    url: Annotated[str, text_of_at_most(2000), Field(description="Only an http(s) address is shown as a link.")]


class Said(Strict):
    speaker: Literal["customer", "agent", "staff"] = Field(alias="from")
    text: Annotated[str, text_of_at_most(LONGEST_MESSAGE)]
    at: AwareDatetime | None = None


AttachmentIds = Annotated[
    list[UUID], Field(max_length=MOST_ATTACHMENTS_AT_ONCE, description="Ids of files that you have uploaded.")
]


class Case(Strict):
    evidence: Annotated[list[Evidence], Field(max_length=MOST_LINKS)] | None = None
    attachments: AttachmentIds | None = None
    conversation: Annotated[list[Said], Field(max_length=MOST_MESSAGES)] | None = Field(
        None, description="What was said, oldest first. The supervisor sees it as your word."
    )

    def as_stored(self) -> dict[str, Any]:
        """The fields of a `Submission`."""
        return {
            "evidence": [each.model_dump() for each in self.evidence or []],
            "attachments": self.attachments or [],
            "conversation": [each.model_dump(mode="json", by_alias=True) for each in self.conversation or []],
        }


class Answer(Strict):
    text: Annotated[Message, Field(min_length=1, description="Shown to the supervisor as your own words.")]
    attachments: AttachmentIds | None = None
    payload: dict[str, Any] | None = Field(
        None, description="The whole payload, if you revise it. Only what a supervisor could edit may differ."
    )
    question: int | None = Field(None, description="The question's id, so that a retry cannot answer a later one.")
    version: int | None = Field(
        None, description="The version that you revise, so that you cannot overwrite an edit that you have not seen."
    )
