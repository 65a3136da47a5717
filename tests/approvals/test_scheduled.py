"""An approved action that waits for its day."""

from datetime import UTC, datetime

import pytest

from mehet.tenantfile.reading import FileError
from tests.approvals.support import ago, codes, decided, followed
from tests.support.documents import contract_change, member, webhook
from tests.support.targets import Reply


@pytest.fixture
def build(new_company, hook):
    def build(not_before="payload.effective_date", checks=()):
        crm = {"name": "crm", "type": "http", "url": hook.url, "operations": {"get": "GET /c"}, "read_tools": ["get"]}
        kind = {"name": "contract_change", "connection": "payouts", "not_before": not_before, "checks": [*checks]}
        tenant = {"slug": "shop", "timezone": "Europe/Budapest", "undo_seconds": 0}
        return new_company(
            "shop", tenant=tenant, connections=[webhook("payouts", f"{hook.url}/pay"), crm], kinds=[kind]
        )

    return build


def scheduled(company, day="2041-02-01"):
    return company.work(company.approve(company.submit(contract_change(effective_date=day))))


@pytest.mark.parametrize(
    ("expression", "hour", "shown"),
    [
        ("payload.effective_date", datetime(2041, 1, 31, 23, tzinfo=UTC), "1 Feb 2041<"),
        ('timestamp(payload.effective_date + "T00:00:00Z")', datetime(2041, 2, 1, tzinfo=UTC), "1 Feb 2041 01:00<"),
    ],
)
def test_it_waits_in_a_list_of_its_own(build, hook, expression, hour, shown):
    company = build(expression)
    proposal = company.submit(contract_change(effective_date="2041-02-01"))
    assert f"Not before {shown}" in company.page().text
    proposal = company.work(company.approve(proposal))
    assert (proposal["state"], datetime.fromisoformat(proposal["not_before"]), hook.requests) == ("approved", hour, [])
    queue = company.page().text
    assert (proposal["id"] in queue, "1 scheduled" in queue) == (False, True)
    assert f"Scheduled for {shown}" in company.page("?show=scheduled").text
    assert company.work(proposal, skip_wait=True)["state"] == "executed"


def test_a_day_that_has_come_needs_no_wait(build):
    done = scheduled(build(), "2020-02-01")
    assert (done["state"], done["not_before"]) == ("executed", None)


def test_a_colleague_can_undo_it_and_an_edit_moves_it(build, hook):
    company = build()
    back = decided(company, "undo", scheduled(company), "colleague")
    assert (back["state"], back["not_before"], company.row(back).run_at) == ("pending", None, None)
    moved = decided(company, "edit", back, effective_date="2042-06-01")
    assert (moved["not_before"], hook.requests) == ("2042-05-31T22:00:00Z", [])


def test_it_is_checked_again_on_its_day(build, hook):
    company = build(checks=[{"connection": "crm", "tool": "get", "holds": "facts.active"}])
    hook.script.extend([Reply(200, {"active": True}), Reply(200, {"active": False})])
    proposal = company.approve(company.check(company.submit(contract_change(effective_date="2041-02-01"))))
    company.set(proposal, not_before=ago())
    back = company.work(proposal, skip_wait=True)
    assert (back["state"], codes(back), hook.deliveries(back)) == ("pending", ["check_failed"], [])


def test_it_returns_to_the_queue_as_soon_as_its_approval_no_longer_stands(build):
    company = build()
    first = scheduled(company)
    company.reconfigure(kinds=[company.document["kinds"][0] | {"not_before": "null"}])
    assert followed(company, first)["state"] == "pending"
    company.reconfigure(kinds=[company.document["kinds"][0] | {"not_before": "payload.effective_date"}])
    second = scheduled(company)
    company.reconfigure(members=[member("lead", ["auditor"]), *company.document["members"][1:]])
    assert followed(company, second)["state"] == "pending"


def test_a_day_beyond_reach_cannot_be_approved(build):
    company = build()
    assert codes(company.submit(contract_change(effective_date="9999-12-31"))) == ["unsendable"]
    assert company.page().status_code == 200


@pytest.mark.parametrize("expression", ["payload.day", "payload.reason", "7", "timestamp(", '"2041-02-01T09:00:00"'])
def test_a_wrong_expression_is_refused_by_name(build, expression):
    with pytest.raises(FileError, match="contract_change: not_before: "):
        build(expression)
