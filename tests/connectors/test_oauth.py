import time
from types import SimpleNamespace

import pytest

from connectors import oauth
from connectors.base import Call
from connectors.outcomes import Done
from mehet.tenantfile.reading import FileError
from tenants.models import AuditText, Connection
from tests.admin.pages import errors, one, rows, submit
from tests.approvals.support import keys_sent
from tests.support.fake_oauth import FakeOAuth
from tests.support.live import free_port
from tests.support.targets import DROP, Reply


@pytest.fixture
def erp():
    with FakeOAuth() as fake:
        yield fake


def entry(erp, **oauth):
    operations = {"refund": "POST /refunds", "get": "GET /orders/{id}"}
    connection = {"name": "erp", "type": "http", "url": erp.url, "operations": operations, "read_tools": ["get"]}
    return connection | {"oauth": erp.settings | oauth}


@pytest.fixture
def build(new_company, erp):
    kind = {"name": "refund", "connection": "erp", "tool": "refund"}
    return lambda **oauth: new_company(connections=[entry(erp, **oauth)], kinds=[kind])


def connector(company, name="erp"):
    return one(company, Connection, name=name).connector


@pytest.mark.parametrize("client_auth", ["basic", "body"])
def test_a_token_is_fetched_once_and_never_stored(build, erp, client_auth):
    company = build(scope="refunds orders", audience="erp", client_auth=client_auth)
    results = [company.carry_out()["result"] for _ in range(2)]
    assert results == [{"id": "re-1", "echo": "[hidden]"}] * 2
    [grant] = erp.grants
    assert (grant["scope"], grant["audience"], grant["in_header"]) == ("refunds orders", "erp", client_auth == "basic")
    assert erp.secret not in str([text.content for text in rows(company, AuditText)])


def test_a_burst_asks_for_one_token(build, erp):
    answers = connector(build()).read_all([Call(tool="get", arguments={"id": n}) for n in range(5)])
    assert ({type(each) for each in answers}, len(erp.grants)) == ({Done}, 1)


def test_a_token_is_renewed_before_it_expires(build, erp, monkeypatch):
    company = build()
    company.carry_out()
    monkeypatch.setattr(oauth, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + erp.life - 30))
    company.carry_out()
    assert (len(erp.grants), len(erp.requests)) == (2, 4)


def test_a_revoked_token_is_replaced_within_the_attempt(build, erp):
    company = build()
    company.carry_out()
    erp.valid.clear()
    done = company.carry_out()
    assert (done["state"], company.row(done).attempts, len(erp.taken)) == ("executed", 1, 2)


@pytest.mark.parametrize("trouble", [DROP, Reply(500), Reply(429), Reply(200, b"<html>"), Reply(200, {})])
@pytest.mark.parametrize("after_a_401", [False, True])
def test_trouble_with_the_token_never_counts_as_having_sent_the_action(build, erp, trouble, after_a_401):
    company = build()
    if after_a_401:
        connector(company).read(Call(tool="get", arguments={"id": 1}))
        erp.valid.clear(), erp.taken.clear()
    erp.token_script.append(trouble)
    waiting = company.carry_out()
    row = company.row(waiting)
    assert (waiting["state"], row.may_have_happened, row.sent_under_key) == ("executing", False, False)
    assert (company.work(waiting, skip_wait=True)["state"], len(erp.taken)) == ("executed", 1)


def test_a_wrong_secret_fails_the_action_and_is_not_echoed(build, erp):
    company = build(client_secret="not-the-right-secret")
    failed = company.carry_out()
    assert (failed["state"], company.row(failed).sent_under_key, keys_sent(erp)) == ("failed", False, [None])
    assert failed["error"]["message"] == (
        "Mehet got no access token. The target answered 401: invalid_client: Not [hidden]"
    )
    assert "no access token" in connector(company).test().message


def test_the_token_url_passes_the_address_guard(build, settings):
    company = build()
    settings.ALLOWED_NETWORKS = []
    assert "is not a public address" in company.carry_out()["error"]["message"]


def test_an_mcp_server_gets_the_token_too(new_company, erp, crm):
    def company_with(slug, **oauth):
        connection = {"name": "crm", "type": "mcp", "url": crm.url, "oauth": erp.settings | oauth}
        return new_company(
            slug, connections=[connection], kinds=[{"name": "refund", "connection": "crm", "tool": "pay"}]
        )

    assert company_with("one").carry_out()["state"] == "executed"
    assert [call.authorization for call in crm.calls] == [f"Bearer {token}" for token in erp.valid]
    company = company_with("two", token_url=f"http://127.0.0.1:{free_port()}/token")
    waiting = company.carry_out()
    assert (waiting["state"], company.row(waiting).may_have_happened, len(crm.calls)) == ("executing", False, 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"client_secret": None}, "erp: client_secret: OAuth needs"),
        ({"token_url": None}, "erp: token_url: OAuth needs"),
        ({"token_url": "erp.example.com/token"}, "erp: token_url: Give a whole address"),
        ({"client_auth": "jwt"}, "erp: oauth: client_auth: "),
        ({"scopes": "all"}, "erp: oauth: scopes: "),
    ],
)
def test_a_wrong_setting_is_refused_by_name(build, change, cause):
    with pytest.raises(FileError, match=cause):
        build(**change)


def test_oauth_and_a_fixed_authorization_exclude_each_other_and_one_can_replace_the_other(build, erp):
    company, fixed = build(), {"headers": {"Authorization": "Bearer a-fixed-token"}}
    with pytest.raises(FileError, match="headers: OAuth sets the Authorization header"):
        company.reconfigure(connections=[entry(erp) | fixed])
    company.reconfigure(connections=[entry(erp) | fixed | {"oauth": None}])
    assert one(company, Connection).credentials.keys() == {"headers"}


def test_the_secret_does_not_follow_a_new_token_url(build):
    company = build()
    refused = submit(company.browser("admin"), one(company, Connection), token_url="https://elsewhere.example/token")
    assert errors(refused).keys() == {"client_id", "client_secret"}
