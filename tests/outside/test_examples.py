"""Each example as its user runs it, against a live Mehet and a scripted model."""

import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import gateway
from tests.support.documents import PASSWORD, key_of, refund, tenant_file, unique
from tests.support.fake_model import Calls, FakeModel
from tests.support.live import Person, until

ROOT = Path(__file__).parents[2]
QUIET = {"PYDANTIC_AI_NO_VERSION_CHECK": "1", "PYDANTIC_AI_NO_BANNER": "1", "FASTMCP_CHECK_FOR_UPDATES": "off"}
PYTHON = ROOT / ".venv/frameworks/bin/python"
OVER_MCP = ["gateway_pydantic_ai", "gateway_openai_agents"]


def environment(live, slug, model):
    env = QUIET | {"MEHET_URL": live.url, "MEHET_KEY": key_of(slug), "MODEL": "gpt-4o-mini"}
    env |= {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "none", "HOME": os.environ["HOME"]}
    return env | {"PYTHONPATH": str(ROOT / "client")}


def support_agent(asked):
    last = asked.results[-1] if asked.results else None
    if last is None and "crm__find" in asked.tools:
        return Calls("crm__find", {"id": "C-1"})
    if last is None or "state" not in last:
        return Calls("refund" if "refund" in asked.tools else "propose_refund", refund(amount="50.00")["payload"])
    if not last["settled"]:
        return Calls("get_proposal", {"id": last["id"], "wait": 30})
    return f"The refund of {last['payload']['amount']} is {last['state']}."


@pytest.mark.parametrize("example", ["plain_http", *OVER_MCP])
def test_an_example_gets_one_refund_paid_and_hears_of_the_edit(example, live, crm, hook):
    slug = unique("example")
    tenant = live.apply(tenant_file(slug, hook.url, **gateway.sections(slug, crm.url, hook.url)))
    with FakeModel(support_agent) as model:
        command, env = [PYTHON, f"{example}.py", "My kettle arrived broken."], environment(live, slug, model)
        with subprocess.Popen(command, cwd=ROOT / "examples/frameworks", env=env, stdout=subprocess.PIPE) as program:
            try:
                until(lambda: program.poll() is not None or tenant.api.get("/proposals").json()["items"], 120)
                [proposal] = tenant.api.get("/proposals").json()["items"]
                Person(live.url, "lead@example.com", PASSWORD).decide("edit", proposal, amount="40.00")
                assert program.communicate(timeout=60)[0].decode() == "The refund of 40.00 is executed.\n"
            finally:
                program.kill()
    assert (len(tenant.api.get("/proposals").json()["items"]), len(hook.deliveries(proposal))) == (1, 1)

    # The key is the id of the model's call: the API knows it already, with another body.
    calls = [call for message in model.asked[-1].body["messages"] for call in message.get("tool_calls", [])]
    [key] = [call["id"] for call in calls if call["function"]["name"].endswith("refund")]
    assert tenant.api.post("/proposals", json=refund(), headers={"Idempotency-Key": key}).status_code == 422

    if example in OVER_MCP:
        run = tenant.api.get(f"/runs/{proposal['trace_id']}").json()
        kinds = [span["kind"] for span in run["spans"]]
        assert (kinds.count("model"), kinds.count("execution")) == (len(model.asked), 1)
        assert "crm__find" in [span["name"] for span in run["spans"]]
        assert float(run["cost"]) > 0


def clumsy_agent(asked):
    """Gets the amount wrong at first. Then it asks for two refunds at once, and repeats what the tool said of them."""
    [message] = asked.said_by("user")
    terms = refund(order_id="A-1", amount="50" if "again" in message else "50.00", reason=message)["payload"]
    if not asked.results:
        return Calls("refund", terms | {"amount": "fifty"})
    if len(asked.results) == 1:
        return Calls("refund", terms) + Calls("refund", terms | {"order_id": "A-2"})
    return "\n".join(map(str, asked.results))


@contextmanager
def runner_of(example, folder, env):
    """Gives a function that runs the example until its process ends, and returns what it printed."""
    command = [PYTHON, Path(__file__).with_name("forking.py"), ROOT / f"examples/frameworks/{example}.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env=env, start_new_session=True, **pipes) as parent:

        def run(*arguments):
            print(json.dumps(arguments), file=parent.stdin, flush=True)
            code, printed = json.loads(parent.stdout.readline())
            assert code == 0
            return printed

        try:
            yield run
        finally:
            os.killpg(parent.pid, signal.SIGKILL)


@pytest.mark.parametrize("example", ["with_pydantic_ai", "with_openai_agents", "with_langgraph"])
def test_an_example_pauses_with_no_process_and_never_proposes_twice(example, live, new_live_tenant, hook, tmp_path):
    tenant, lead = new_live_tenant(), Person(live.url, "lead@example.com", PASSWORD)

    def proposals():
        return sorted(tenant.api.get("/proposals").json()["items"], key=lambda each: each["payload"]["order_id"])

    def awaited(printed):
        return {line.removeprefix("Waiting for ") for line in printed.splitlines()}

    with FakeModel(clumsy_agent) as model, runner_of(example, tmp_path, environment(live, tenant.slug, model)) as run:
        printed = run("8841", "Both kettles arrived broken.")
        first, second = proposals()
        assert awaited(printed) == {first["url"], second["url"]}

        # The state is lost, as in a crash just after proposing, and one of the two refunds is decided meanwhile.
        shutil.rmtree(tmp_path / "tickets")
        lead.decide("edit", first, amount="40.00")
        tenant.reaches(first, "executed")
        assert awaited(run("8841", "I say again that both are broken.")) == {second["url"]}

        lead.decide("reject", second, reason="Only one was broken")
        reply = run("8841")
        assert run("8841") == reply
    for words in ("payload.amount", "A-1.* is executed.* '50.00' to '40.00'", "A-2.* is rejected.* Only one was"):
        assert re.search(words, reply)
    assert [each["id"] for each in proposals()] == [first["id"], second["id"]]
    assert (len(hook.requests), len(model.asked)) == (1, 5)
    assert bool(first["trace_id"]) == (example == "with_pydantic_ai")
