import subprocess

import pytest
from standardwebhooks import Webhook

from tests.support.documents import PASSWORD, SECRET, refund
from tests.support.live import MANAGE, Person


def test_a_click_reaches_the_target_through_a_real_worker(live, new_live_tenant, hook):
    tenant = new_live_tenant()
    proposal = tenant.submit(refund("129.90", order_id="A-1"))
    lead = Person(live.url, "lead@example.com", PASSWORD)
    assert f'data-proposal="{proposal["id"]}"' in lead.http.get(tenant.url).text
    assert hook.requests == []

    assert lead.decide("approve", proposal).status_code == 302

    done = tenant.api.get(f"/proposals/{proposal['id']}", params={"wait": 30}).json()
    assert (done["state"], done["result"]) == ("executed", {"reference": "R-1"})
    [delivery] = hook.requests
    message = Webhook(SECRET).verify(delivery.body, dict(delivery.headers))
    assert message["data"]["payload"] == proposal["payload"]
    assert [decision["by"] for decision in message["data"]["decisions"]] == ["lead@example.com"]


def test_the_same_in_one_process(acme, hook):
    done = acme.carry_out()
    assert done["state"] == "executed"
    assert len(hook.deliveries(done)) == 1


@pytest.mark.live
@pytest.mark.release
def test_an_operator_can_be_made_before_anything_else(tmp_path):
    env = {"MEHET_DATA_DIR": str(tmp_path), "DJANGO_SUPERUSER_PASSWORD": PASSWORD}
    command = [*MANAGE, "createsuperuser", "--no-input", "--email", "me@example.com"]
    assert "created successfully" in subprocess.run(command, env=env, capture_output=True, text=True).stdout
