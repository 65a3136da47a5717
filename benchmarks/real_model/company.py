"""The tenant file: the demo's back office and sample agents, and a few agents with one job each."""

from decimal import Decimal
from typing import Any

import yaml

from benchmarks.real_model.witnesses import MODEL_SECONDS
from tests.support.documents import key_of, member
from tests.support.live import ROOT

SLUG = "real-model"
PRICE = Decimal(1)  # Dollars for a million tokens, in or out. A local model is free, but a cost limit needs a price.
MODEL = {"connection": "llm", "name": "local", "max_tokens": 300}
LIMITS = {"steps_per_run": 20, "cost_per_run": "0.05"}
CLERK = {"instructions": "Answer questions about orders. Look the order up first.", "reads": ["billing"]}
REFUNDER = {
    "instructions": "Propose the refund that the customer asks for. Then say how it ended.",
    "kinds": ["refund"],
}
PLANNER = (
    "Call run_plan once, with exactly two tasks: clerk checks the order, and after that refunder refunds the amount. "
    "Copy the customer's whole message as each task's request. Then tell the customer what happened."
)
OWN: list[dict[str, Any]] = [
    CLERK | {"name": "clerk", "description": "Checks an order."},
    CLERK | {"name": "clerk-short-of-steps", "limits": {"steps_per_run": 2}},
    # Enough to reserve the first model call, and not the second.
    CLERK | {"name": "clerk-short-of-money", "limits": {"cost_per_run": "0.0017"}},
    REFUNDER | {"name": "refunder", "description": "Refunds an order."},
    {"name": "planner", "instructions": PLANNER, "workers": ["clerk", "refunder"]},
]


def _of_the_demo(name: str, office_url: str) -> Any:
    return yaml.safe_load((ROOT / "mehet" / "demo" / name).read_text().replace("${DEMO_OFFICE}", office_url))


def tenant_file(office_url: str, model_url: str) -> dict[str, Any]:
    """It has no rules, so every proposal needs a person."""
    demo, samples = _of_the_demo("tenant.yaml", office_url), _of_the_demo("samples.yaml", office_url)
    llm = {"name": "llm", "type": "model", "url": model_url, "timeout_seconds": MODEL_SECONDS}
    agents: list[dict[str, Any]] = [*OWN, *(sample | {"limits": {}} for sample in samples["agents"])]
    return {
        "tenant": {"slug": SLUG, "undo_seconds": 0},
        "members": [member("lead", ["supervisor", "admin"], teams=["finance"])],
        "connections": [*demo["connections"], llm],
        "kinds": [kind for kind in demo["kinds"] if kind["name"] == "refund"],
        "prices": [{"name": MODEL["name"], "input": str(PRICE), "output": str(PRICE)}],
        "agents": [
            agent | {"key": key_of(SLUG, agent["name"]), "model": MODEL, "limits": LIMITS | agent.get("limits", {})}
            for agent in agents
        ],
    }
