"""A planner's one extra tool: it takes a typed plan, and has workers carry it out."""

import asyncio
from collections import defaultdict
from itertools import islice
from typing import Any

from pydantic_ai import ModelRetry

from agents.hosted.agent_loop import Question, Tool, ask, granted_tools
from agents.hosted.context import TurnContext
from agents.hosted.journal import Waiting
from agents.hosted.workflow import run_workflow
from agents.models import Span
from agents.models.hosted_definition import REPORT, REQUEST, Definition
from approvals.errors import MOST_ERRORS, Invalid
from approvals.kinds.schemas import faults_against
from connectors.failures import first_cause

PLAN = "run_plan"
MOST_TASKS = 12
WAITS = object()
ABOUT = "Has workers carry out a plan, and answers with their results. A worker sees nothing but its task. The workers:"


def _schema(workers: list[Definition], task: dict[str, Any], *also_required: str) -> dict[str, Any]:
    properties = {
        "id": {"type": "string", "pattern": "^[A-Za-z0-9_-]{1,40}$", "description": "A new number for each task."},
        "worker": {"type": "string", "enum": [worker.name for worker in workers]},
        "task": task,
        "after": {
            "type": "array",
            "items": {"type": "string"},
            "description": "The ids of earlier tasks whose results it needs. Tasks that need none start together.",
        },
    }
    item = {
        "type": "object",
        "properties": properties,
        "required": ["id", "worker", "task", *also_required],
        "additionalProperties": False,
    }
    tasks = {"type": "array", "items": item, "minItems": 1, "maxItems": MOST_TASKS}
    return {"type": "object", "properties": {"tasks": tasks}, "required": ["tasks"], "additionalProperties": False}


def _task_schema(workers: list[Definition]) -> dict[str, Any]:
    """Workers that take the same input share one alternative."""
    inputs = [worker.input or REQUEST for worker in workers]
    shapes = [shape for number, shape in enumerate(inputs) if shape not in inputs[:number]]
    if len(shapes) == 1:
        return shapes[0]
    takers = [", ".join(worker.name for worker in workers if (worker.input or REQUEST) == shape) for shape in shapes]
    return {"anyOf": [shape | {"description": f"For {names}."} for shape, names in zip(shapes, takers, strict=True)]}


def plan_tool(context: TurnContext) -> Tool:
    workers = [context.definition_of(name) for name in context.definition.workers]
    description = "\n".join([ABOUT, *(f"- {worker.name}: {worker.description}" for worker in workers)])
    # A small model leaves out what is optional, and then all tasks start at once. A plan without `after` still runs.
    return Tool(description, _schema(workers, _task_schema(workers), "after"), _run_plan)


def _faults(context: TurnContext, plan: dict[str, Any]) -> list[tuple[str, str]]:
    workers = [context.definition_of(name) for name in context.definition.workers]
    if faults := list(islice(faults_against(_schema(workers, {}), plan), MOST_ERRORS)):
        return faults
    earlier: set[str] = set()
    for number, task in enumerate(plan["tasks"]):
        own = faults_against(context.definition_of(task["worker"]).input or REQUEST, task["task"])
        faults += Invalid(own).under(f"{task['id']}.task").errors
        if task in plan["tasks"][:number]:
            faults.append((task["id"], "It is listed twice. Leave one out, or give each an id of its own."))
        if unknown := sorted(set(task.get("after", [])) - earlier):
            faults.append((task["id"], f"No earlier task has the id {unknown[0]}. Take it out of after."))
        earlier.add(task["id"])
    return faults


def _with_unique_ids(tasks: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Small models use an order's number as every task's id. `after` then means each earlier task with that id."""
    renamed: list[dict[str, Any]] = []
    names: dict[str, list[str]] = defaultdict(list)
    for task in tasks:
        after, namesakes = [name for each in task.get("after", []) for name in names[each]], names[task["id"]]
        namesakes.append(f"{task['id']}.{len(namesakes) + 1}" if namesakes else task["id"])  # No given id has a dot.
        renamed.append(task | {"id": namesakes[-1], "after": after})
    return renamed


async def _run_plan(context: TurnContext, plan: dict[str, Any]) -> dict[str, Any]:
    if faults := _faults(context, plan):
        raise ModelRetry(f"{Invalid(faults)} No task was started. Call {PLAN} again with the plan mended.")
    async with context.span(Span.Kind.STEP, "plan", plan) as inside:
        started: dict[str, asyncio.Task[Any]] = {}
        try:
            async with asyncio.TaskGroup() as group:
                for task in _with_unique_ids(plan["tasks"]):
                    needed = {name: started[name] for name in task["after"]}
                    started[task["id"]] = group.create_task(
                        _work(inside.below(task["id"], name=task["worker"]), task, needed)
                    )
        except ExceptionGroup as errors:
            raise first_cause(errors) from None
        results = {name: work.result() for name, work in started.items()}
        if any(result is WAITS for result in results.values()):
            raise Waiting
        inside.result.append(results)
    return results


async def _report(context: TurnContext, message: dict[str, Any]) -> Any:
    definition, tools = context.definition, await granted_tools(context)
    schema = definition.output or REPORT
    question = Question(message, definition.instructions, schema, tools, takes_text=not definition.output)
    output = (await ask(context, question))[0]
    return {"succeeded": None, "report": output} if isinstance(output, str) else output


async def _work(context: TurnContext, task: dict[str, Any], needed: dict[str, asyncio.Task[Any]]) -> Any:
    results = {name: await work for name, work in needed.items()}
    if any(result is WAITS for result in results.values()):
        return WAITS
    definition = context.definition
    message = {"task": task["task"]} | ({"results_before": results} if results else {})
    try:
        async with context.span(Span.Kind.AGENT, definition.name, message) as inside:
            if definition.steps:
                output = await run_workflow(inside, task["task"] | {"results_before": results})
            else:
                output = await _report(inside, message)
            inside.result.append(output)
    except Waiting:
        return WAITS  # The other workers go on.
    return output
