from contextlib import ExitStack

import pytest

from tenants import slow_calls
from tenants.models import Connection
from tests.admin.pages import rows


def told_after_testing(company):
    fields = {"action": "test_connections", "_selected_action": rows(company, Connection)[0].pk}
    page = company.browser("admin").post("/admin/tenants/connection/", fields, follow=True)
    return " ".join(map(str, page.context["messages"]))


@pytest.mark.parametrize("others", [[None, None], [-1, -1, -2, -3]], ids=["of its own", "of other tenants"])
def test_a_test_is_refused_while_too_many_wait(acme, hook, others):
    with ExitStack() as waiting:
        for tenant_id in others:
            waiting.enter_context(slow_calls.slow_call(tenant_id or acme.tenant.pk))
        assert ("No call was made" in told_after_testing(acme), hook.requests) == (True, [])
        assert acme.browser("admin").post("/admin/tenants/tool/discover/", follow=True).text.count("No call was made")
    assert "payouts works" in told_after_testing(acme)


def test_one_tenant_cannot_take_every_place(acme):
    with slow_calls.slow_call(-1), slow_calls.slow_call(-1):
        assert "payouts works" in told_after_testing(acme)
