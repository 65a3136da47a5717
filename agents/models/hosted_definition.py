"""What an admin writes to have Mehet run an agent. A run keeps a copy, so that a change cannot derail it."""

import re
from typing import Annotated, Any, Literal, Self

from django.utils.translation import gettext as _
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from approvals.cel import evaluate
from approvals.kinds.fields import Strict
from approvals.kinds.schemas import require_valid
from formats.json_schema import BrokenSchema

MOST_STEPS = 50
# What one agent sends another, unless the receiver has an `input`, and what a worker without an `output` answers.
REQUEST = {
    "type": "object",
    "properties": {"request": {"type": "string", "description": "What is to be done, with every fact that it needs."}},
    "required": ["request"],
    "additionalProperties": False,
}
REPORT = {
    "type": "object",
    "properties": {"succeeded": {"type": "boolean"}, "report": {"type": "string"}},
    "required": ["succeeded", "report"],
    "additionalProperties": False,
}


def _has_reference(value: Any) -> bool:
    if isinstance(value, dict):
        return bool(value.keys() & {"$ref", "$dynamicRef"}) or any(map(_has_reference, value.values()))
    return isinstance(value, list) and any(map(_has_reference, value))


def _schema(schema: dict[str, Any]) -> dict[str, Any]:
    try:
        require_valid(schema)
    except BrokenSchema as error:
        raise ValueError(_("This is not a valid JSON Schema: %s") % error) from error
    if schema.get("type", "object") != "object" or _has_reference(schema):
        raise ValueError(_("Must describe an object, and without $ref, since it becomes a part of other schemas."))
    return {"type": "object"} | schema if schema else {}


def scalar_as_text(value: Any) -> Any:
    """YAML reads the CEL expressions 5 and true as a number and a boolean."""
    return str(value).lower() if isinstance(value, int | float) else value


def _expression(source: str) -> str:
    try:
        evaluate.require_names(source, {"input", "steps"})
    except evaluate.ExpressionError as error:
        raise ValueError(str(error)) from error
    return source


ObjectSchema = Annotated[dict[str, Any], AfterValidator(_schema)]
Expression = Annotated[str, BeforeValidator(scalar_as_text), AfterValidator(_expression)]


class WorkflowStep(Strict):
    name: str = Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]{0,39}$")
    when: Expression = "true"
    tool: str = ""
    propose: str = ""
    prompt: str = ""
    arguments: dict[str, Expression] = {}
    output: ObjectSchema = {}

    @model_validator(mode="after")
    def _has_one_job(self) -> Self:
        if [bool(self.tool), bool(self.propose), bool(self.prompt)].count(True) != 1:
            raise ValueError(_("Give exactly one of: tool, propose, prompt."))
        if bool(self.prompt) != bool(self.output):
            raise ValueError(_("A step with a prompt needs an output schema, and no other step takes one."))
        return self

    @property
    def tool_name(self) -> str:
        return f"propose_{self.propose}" if self.propose else self.tool


def _in_order(steps: list[WorkflowStep]) -> list[WorkflowStep]:
    earlier: set[str] = set()
    for step in steps:
        read = set(re.findall(r"(?<![\w.])steps\.(\w+)\b(?!\()", " ".join([step.when, *step.arguments.values()])))
        if step.name in earlier:
            raise ValueError(_("Two steps are named %s.") % step.name)
        if later := read - earlier:
            raise ValueError(
                _("%(step)s reads %(other)s, which is no earlier step.") % {"step": step.name, "other": min(later)}
            )
        earlier.add(step.name)
    return steps


class Handoff(Strict):
    to: str
    context: Literal["filtered", "full"] = "filtered"


class Definition(Strict):
    agent_id: int
    name: str
    connection_id: int | None = None
    model_name: str = ""
    max_tokens: int
    description: str = ""
    instructions: str = ""
    input: ObjectSchema = {}
    output: ObjectSchema = {}
    handoffs: list[Handoff] = []
    workers: list[str] = []
    steps: Annotated[list[WorkflowStep], Field(max_length=MOST_STEPS), AfterValidator(_in_order)] = []

    @property
    def colleagues(self) -> list[str]:
        return [*(handoff.to for handoff in self.handoffs), *self.workers]

    @property
    def needs_model(self) -> bool:
        return not self.steps or any(step.prompt for step in self.steps)


Team = dict[str, Definition]


def reachable_from(name: str, everyone: Team) -> Team:
    team, names = {}, [name]
    while names:
        if (name := names.pop()) in everyone and name not in team:
            team[name] = everyone[name]
            names += team[name].colleagues
    return team
