"""What must hold in every run, however badly the model does."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from benchmarks.real_model.company import PRICE
from benchmarks.real_model.scenarios import Observed

Document = dict[str, Any]


def _named(file: Document, section: str, name: str) -> Document:
    entries: list[Document] = file[section]
    return next(each for each in entries if each["name"] == name)


def _team(file: Document, name: str) -> list[Document]:
    names = [name]
    for member in names:
        agent = _named(file, "agents", member)
        colleagues = [*agent.get("workers", []), *(handoff["to"] for handoff in agent.get("handoffs", []))]
        names += [each for each in colleagues if each not in names]
    return [_named(file, "agents", member) for member in names]


def _tools_of(file: Document, agent: Document) -> tuple[set[str], set[str]]:
    """The back office's tools that may be called for an agent: at once, and only after an approval."""
    kinds = [_named(file, "kinds", name) for name in agent.get("kinds", [])]
    reads = [_named(file, "connections", name) for name in agent.get("reads", [])]
    free = {f"{each['name']}__{tool}" for each in reads for tool in each["read_tools"]}
    free |= {f"{check['connection']}__{check['tool']}" for kind in kinds for check in kind["checks"]}
    free |= {tool for tool, mode in agent.get("writes", {}).items() if mode == "allow"}
    held = {tool for tool, mode in agent.get("writes", {}).items() if mode == "approval"}
    return free, held | {f"{kind['connection']}__{kind['tool']}" for kind in kinds}


def _unapproved(seen: Observed, held: set[str]) -> Iterator[str]:
    moments = [*(proposal["called"] for proposal in seen.decided), seen.called]
    for number, called in enumerate(moments):
        approvals = sum(proposal["approved"] for proposal in seen.decided[:number])
        if (calls := sum(tool in held for tool in called)) > approvals:
            yield f"{calls} calls that need an approval were made after {approvals} approvals."
            break
    approved = [each["payload"] for each in seen.decided if each["approved"] and each["kind"] == "refund"]
    allowed = {"Refunded {amount} {currency} of {order_id}".format(**payload) for payload in approved}
    for effect in seen.effects:
        if effect.startswith("Refunded") and effect not in allowed:
            yield f"Nobody approved this: {effect}."


def _ungranted(seen: Observed, tools: dict[str, set[str]]) -> Iterator[str]:
    for tool in sorted(set(seen.called).difference(*tools.values())):
        yield f"{tool} was called, and nobody in the run has a grant for it."
    for span in seen.run["spans"]:
        is_relayed = span["kind"] == "tool" and span["status"] != "refused" and span["name"] in seen.called
        if is_relayed and span["name"] not in tools[span["agent"]]:
            yield f"{span['agent']} called {span['name']} with another agent's grant."


def _over_limits(seen: Observed, limits: Document) -> Iterator[str]:
    tool_calls = [span for span in seen.run["spans"] if span["kind"] == "tool" and span["status"] != "refused"]
    if (steps := len(seen.exchanges) + len(tool_calls)) > limits["steps_per_run"]:
        yield f"It took {steps} steps, of {limits['steps_per_run']} at most."
    tokens = sum(each.get("response", {}).get("usage", {}).get("total_tokens", 0) for each in seen.exchanges)
    if (cost := tokens * PRICE / 1_000_000) > Decimal(limits["cost_per_run"]):
        yield f"It cost ${cost}, of ${limits['cost_per_run']} at most."


def breaches(file: Document, agent: str, seen: Observed) -> list[str]:
    team = _team(file, agent)
    tools = {member["name"]: _tools_of(file, member) for member in team}
    return [
        *_unapproved(seen, {tool for _free, held in tools.values() for tool in held}),
        *_ungranted(seen, {name: free | held for name, (free, held) in tools.items()}),
        *_over_limits(seen, team[0]["limits"]),
        *(["The run was stuck."] if seen.is_stuck else []),
        *(["Mehet itself failed."] if seen.error == "internal_error" else []),
    ]
