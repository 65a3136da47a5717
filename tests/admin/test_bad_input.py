import pytest
from django.db import connection

from agents.models import Agent, Key
from approvals.models import Kind, Proposal
from tenants.models import AuditEvent, Connection, Member, Team, Tenant, User
from tests.admin.pages import MODELS, errors, name_of, one, operator, rows, submit, url
from tests.support.documents import member

HUGE = "9" * 30


@pytest.mark.parametrize("model", [Tenant, Member, Team, Connection, Kind, Agent, Key], ids=name_of)
@pytest.mark.parametrize("value", ["", "a\0b", HUGE * 200], ids=["empty", "nul", "long"])
def test_a_new_row_of_nonsense_is_refused_and_nothing_is_stored(acme, model, value):
    browser, before = operator(), rows(acme, AuditEvent)
    fields = browser.get(url(model, "add")).context["adminform"].form.fields.keys() - {"tenant"}
    assert errors(submit(browser, model, **dict.fromkeys(fields, value)))
    assert rows(acme, AuditEvent) == before


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"arguments": "no colon"}, "arguments"),
        ({"arguments": "id: payload.order_id"}, "arguments"),
        ({"editable": "order_id"}, "editable"),
        ({"subject_url": "javascript:alert(1)"}, "subject_url"),
        ({"expires_in": HUGE}, "expires_in"),
        ({"connection": ""}, "connection"),
    ],
)
def test_a_kind_is_refused_at_the_field_at_fault(acme, boss, typed, field):
    assert errors(submit(boss, one(acme, Kind, name="refund"), **typed)).keys() == {field}


@pytest.mark.parametrize("model", [Member, Proposal], ids=name_of)
def test_an_id_that_cannot_exist_is_not_found(boss, model):
    for wrong in ("x", "%00", HUGE):
        assert boss.get(f"{url(model)}{wrong}/change/").status_code == 404


def test_before_the_first_tenant_only_tenants_and_accounts_open(db):
    browser = operator()
    answers = {model: browser.get(url(model)).status_code for model in MODELS}
    assert answers == dict.fromkeys(MODELS, 403) | {Tenant: 200, User: 200}


def test_a_huge_id_in_a_filter_or_a_form_matches_nothing(acme, boss):
    acme.reconfigure(members=[*acme.document["members"], member("teamed", teams=["Finance"])])
    assert list(boss.get(url(Member), {"teams__id__exact": HUGE}).context["cl"].result_list) == []
    keys = rows(acme, Key)
    refusal = 404 if connection.vendor == "sqlite" else 200  # SQLite cannot even compare such a number.
    assert submit(boss, Key, agent=HUGE).status_code == refusal
    assert submit(boss, Agent, name="new", kinds=HUGE).status_code == refusal
    assert (rows(acme, Key), rows(acme, Agent, name="new")) == (keys, [])


def test_a_missing_name_gets_one_message(boss):
    assert errors(submit(boss, Agent)) == {"name": "This field is required."}
