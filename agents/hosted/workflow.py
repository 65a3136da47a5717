"""A fixed list of steps."""

from typing import Any

from agents.definitions import WorkflowStep
from agents.hosted import tools
from agents.hosted.asking import Question, ask
from agents.hosted.journal import Failure
from agents.hosted.place import Place
from agents.models import Span
from approvals import expressions
from tenants.storable import json_or_none, made_storable


async def run_workflow(place: Place, given: Any) -> dict[str, Any]:
    """Each step's result by its name. That of a skipped step is None."""
    results: dict[str, Any] = {}
    for step in place.definition.steps:
        try:
            scope = expressions.context({"input": given, "steps": results})
            arguments = expressions.arguments(step.arguments, scope) if expressions.holds(step.when, scope) else None
        except expressions.ExpressionError as error:
            raise Failure("bad_expression", f"Step {step.name}: {error}") from error
        results[step.name] = None
        if arguments is not None:
            async with place.below(step.name).span(Span.Kind.STEP, step.name, arguments) as inside:
                results[step.name] = await _take(inside, step, arguments)
                inside.result.append(results[step.name])
    return results


async def _take(place: Place, step: WorkflowStep, arguments: dict[str, Any]) -> Any:
    if step.prompt:
        instructions = f"{place.definition.instructions}\n\n{step.prompt}".strip()
        return (await ask(place, Question(arguments, instructions, step.output)))[0]
    result = await tools.call(place, step.tool_name, arguments)
    if result.code:
        raise Failure(result.code, f"Step {step.name}: {result.output}")
    parsed = json_or_none(result.output) if isinstance(result.output, str) else None  # Many tools send JSON as text.
    return made_storable(parsed) if isinstance(parsed, dict | list) else result.output
