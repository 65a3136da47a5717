from typing import Annotated, Any
from uuid import UUID

from pydantic import BaseModel, Field

from approvals.case import Case
from approvals.kinds import BUILT_IN
from approvals.kinds.base import inlined
from approvals.kinds.fields import Message, text_of_at_most
from approvals.schemas import ProposalOut


class ProposalIn(Case):
    kind: Annotated[str, text_of_at_most(100), Field(description="One of the names that GET /kinds lists.")]
    payload: dict[str, Any] = Field(description="Follows the kind's JSON Schema.")
    rationale: Message | None = Field(None, description="Shown to the supervisor as your own words.")
    expires_in: Annotated[int, Field(gt=0, strict=True)] | None = Field(
        None, description="Seconds. More than the kind allows is cut down to that."
    )
    after: UUID | None = Field(None, description="One of your proposals that must be executed first.")
    metadata: dict[str, Any] | None = Field(None, description="Stored, and returned to you unchanged.")


class ProposalPage(BaseModel):
    items: list[ProposalOut]
    next_cursor: str | None


class PreviewOut(BaseModel):
    kind: str
    line: str = Field(description="The sentence for the supervisor's card, without what checks would add to it.")
    payload: dict[str, Any] = Field(description="As it would be stored.")


class KindOut(BaseModel):
    name: str
    json_schema: dict[str, Any] = Field(serialization_alias="schema")
    expires_in: int


class KindList(BaseModel):
    items: list[KindOut]


def submission_documentation() -> dict[str, Any]:
    """The view reads its own body, to name the cause when it is not JSON. This describes it."""
    schema = inlined(ProposalIn.model_json_schema())
    own_kind = {"title": "A tenant's own kind", "type": "object"}
    schema["properties"]["payload"]["anyOf"] = [*(shape.json_schema() for shape in BUILT_IN.values()), own_kind]
    examples = {name: {"value": {"kind": name, "payload": shape.example}} for name, shape in BUILT_IN.items()}
    headers = {
        "Idempotency-Key": "The same key and body give the same proposal, however often they are sent.",
        "traceparent": "W3C Trace Context, which ties the proposal to its run.",
    }
    return {
        "requestBody": {"required": True, "content": {"application/json": {"schema": schema, "examples": examples}}},
        "parameters": [
            {"in": "header", "name": name, "description": description, "schema": {"type": "string"}}
            for name, description in headers.items()
        ],
    }


def body_documentation(media_type: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}
