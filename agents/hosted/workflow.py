"""A fixed list of steps."""

from typing import Any

from agents.hosted import tools
from agents.hosted.agent_loop import Question, ask
from agents.hosted.context import TurnContext
from agents.hosted.journal import Failure
from agents.models import Span
from agents.models.hosted_definition import WorkflowStep
from approvals.cel import evaluate
from formats.json_values import json_or_none, made_storable


async def run_workflow(context: TurnContext, given: Any) -> dict[str, Any]:
    """Each step's result by its name. That of a skipped step is None."""
    results: dict[str, Any] = {}
    for step in context.definition.steps:
        try:
            scope = evaluate.context({"input": given, "steps": results})
            arguments = evaluate.arguments(step.arguments, scope) if evaluate.holds(step.when, scope) else None
        except evaluate.ExpressionError as error:
            raise Failure("bad_expression", f"Step {step.name}: {error}") from error
        results[step.name] = None
        if arguments is not None:
            async with context.below(step.name).span(Span.Kind.STEP, step.name, arguments) as inside:
                results[step.name] = await _take(inside, step, arguments)
                inside.result.append(results[step.name])
    return results


async def _take(context: TurnContext, step: WorkflowStep, arguments: dict[str, Any]) -> Any:
    if step.prompt:
        instructions = f"{context.definition.instructions}\n\n{step.prompt}".strip()
        return (await ask(context, Question(arguments, instructions, step.output)))[0]
    result = await tools.call(context, step.tool_name, arguments)
    if result.code:
        raise Failure(result.code, f"Step {step.name}: {result.output}")
    parsed = json_or_none(result.output) if isinstance(result.output, str) else None  # Many tools send JSON as text.
    return made_storable(parsed) if isinstance(parsed, dict | list) else result.output
