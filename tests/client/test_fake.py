"""What only the fake has. What it shares with a real server is in test_contract.py."""

import re
from decimal import Decimal
from pathlib import Path

import anyio
import pytest

from formats.money import DIGITS
from mehet_client.testing import FakeMehet
from mehet_client.testing.kinds import DECIMALS
from tests.client.support import payload


def test_a_wait_that_nobody_ends_fails_the_test():
    mehet = FakeMehet(patience=0).client()
    with pytest.raises(AssertionError, match="Nobody acted"):
        mehet.wait(mehet.propose("refund", payload()), timeout=600)


def test_a_task_can_act_while_another_waits():
    fake = FakeMehet(patience=60)

    async def expire(proposal):
        await anyio.wait_all_tasks_blocked()
        fake.expire(proposal)

    async def agent():
        async with fake.async_client() as mehet, anyio.create_task_group() as tasks:
            tasks.start_soon(expire, proposal := await mehet.propose("refund", payload()))
            return await mehet.wait(proposal)

    assert anyio.run(agent).state == "expired"


def test_a_test_cannot_do_what_a_supervisor_could_not():
    fake = FakeMehet()
    proposal = fake.client().propose("refund", payload())
    for changes in ({"currency": "USD"}, {"amount": "-1"}, {"amont": "1"}):
        with pytest.raises(AssertionError, match=next(iter(changes))):
            fake.edit(proposal, **changes)
    assert fake.proposals == [proposal]
    fake.edit(proposal.id, amount=Decimal(5))
    with pytest.raises(AssertionError, match="executed, not pending"):
        fake.reject(proposal)


def test_its_currencies_have_the_servers_decimals():
    assert DECIMALS.items() <= DIGITS.items()


def test_the_manuals_code_runs_as_written(monkeypatch, tmp_path):
    def supervisor(proposal):
        return fake.edit(proposal, amount="40") if proposal.questions else fake.ask(proposal, "Is there a photo?")

    fake, resumed = FakeMehet(supervisor), []
    monkeypatch.setattr("mehet_client.Mehet", fake.client)
    monkeypatch.chdir(tmp_path)
    Path("crack.jpg").write_bytes(b"A photo")
    manual = (Path(__file__).parents[2] / "docs/client.md").read_text()
    first, outcome, questions, callbacks, testing = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    names = {"SECRET": fake.secret, "resume": resumed.append}
    exec(first.replace("timeout=600", "timeout=0") + questions + outcome + callbacks + testing, names)
    assert (names["reply"], fake.proposals[0].attachments[0].name) == ("We have refunded 40.00.", "crack.jpg")

    fake.supervisor = fake.reject
    fake.client().propose("refund", payload(), metadata={"ticket": 8841})
    assert (names["receive"](*fake.callbacks[-1]), names["receive"](b"{}", {}), resumed) == (204, 401, [8841])

    names["handle_ticket"] = lambda mehet, message: mehet.wait(mehet.propose("refund", payload())).summary
    names["test_the_customer_hears_the_edited_amount"]()
