"""The tenant file changes only what has changed in it."""

import os
import subprocess

import pytest
import yaml

from agents.models import Agent, Grant, Key
from approvals.models import Check, Kind, Rule
from mehet.tenantfile.reading import FileError
from tenants.models import AppliedFile, AuditEvent, AuditText, Connection, Member, Team, Tenant
from tests.admin.pages import one, rows, save, url
from tests.support import migrated
from tests.support.commands import command
from tests.support.documents import SECRET, member, refund, tenant_file
from tests.support.live import MANAGE

TWO = {"name": "Two", "when": "amount > 1000", "require": {"approvals": 2}}
CHECK = {"connection": "crm", "tool": "find", "arguments": {"id": "payload.order_id"}, "holds": "true"}
ROTATED = "whsec_" + "B" * 40


@pytest.fixture(params=["remembered", "from the audit trail"])
def shop(request, gate):
    kinds = [gate.document["kinds"][0] | {"checks": [CHECK]}, gate.document["kinds"][1]]
    gate.reconfigure(rules=[TWO], kinds=kinds, prices=[{"name": "own", "input": "0.20", "output": 1}])
    if request.param == "from the audit trail":
        with gate.scope():
            AppliedFile.objects.all().delete()
    gate.boss = gate.browser("admin")
    return gate


def delete(shop, row):
    assert shop.boss.post(url(row, "delete"), {"post": "yes"}).status_code == 302


def with_lead(shop, **settings):
    return [member("lead", **settings), *shop.document["members"][1:]]


def test_an_unchanged_file_changes_nothing_and_names_nothing(shop):
    assert (shop.reconfigure(prune=True), shop.report.kept) == ([], [])


def test_an_unchanged_file_keeps_and_names_all_that_an_admin_did(shop):
    save(shop.boss, one(shop, Member, name="Colleague"), is_active=False)
    save(shop.boss, one(shop, Member, name="Lead"), limits="EUR: 100")
    save(shop.boss, one(shop, Agent, name="other-bot"), is_active=False, kinds=False)
    save(shop.boss, one(shop, Check), on_fail="reject")
    save(shop.boss, Rule, name="Mine", when="amount > 5", approvals=3)
    save(shop.boss, one(shop, Key, agent__name="bot"), press="revoke")
    delete(shop, one(shop, Grant, agent__name="bot", tool="add_note"))
    save(shop.boss, one(shop, Tenant), require_totp="on")
    for _ in range(2):
        assert shop.reconfigure(prune=True) == []
        assert [line.split(": The")[0].split(": An")[0] for line in shop.report.kept] == [
            "tenant Gate: require_totp",
            "member Lead: is_limited",
            "member Lead: limits",
            "member Colleague: is_active",
            "granted write bot: crm__add_note",
            "key bot …xxxx",
            "agent other-bot: is_active",
            "agent other-bot: kinds",
            "check refund: find: on_fail",
            "rule Mine",
        ]


def test_each_side_keeps_its_own_change_of_one_row(shop):
    save(shop.boss, one(shop, Member, name="Lead"), limits="EUR: 100")
    assert shop.reconfigure(members=with_lead(shop, teams=["finance"])) == [
        "created team finance",
        "changed member Lead",
    ]
    assert one(shop, Member, teams__name="finance").limits == {"EUR": "100.00"}


def test_a_conflict_stops_everything_until_the_file_agrees_or_wins(shop):
    save(shop.boss, one(shop, Member, name="Lead"), limits="EUR: 100")
    with pytest.raises(
        FileError, match=r'Lead: limits: The admin has {"EUR": "100.00"}, and the file {"EUR": "500.00"}'
    ):
        shop.reconfigure(members=with_lead(shop, limits={"EUR": 500}), rules=[TWO | {"name": "New"}])
    assert [rule.name for rule in rows(shop, Rule)] == ["Two"]
    assert shop.reconfigure(members=with_lead(shop, limits={"eur": 100}), rules=[TWO]) == []
    assert shop.reconfigure(members=with_lead(shop, limits={"EUR": 200})) == ["changed member Lead"]
    save(shop.boss, one(shop, Member, name="Lead"), limits="EUR: 100")
    assert (shop.reconfigure(overwrite=True), one(shop, Member, name="Lead").limits) == (
        ["changed member Lead"],
        {"EUR": "200.00"},
    )
    assert shop.report.overwritten == [
        'member Lead: limits: The admin has {"EUR": "100.00"}, and the file {"EUR": "200.00"}.'
    ]


def test_a_conflict_names_what_else_overwriting_would_undo(shop):
    save(shop.boss, one(shop, Member, name="Lead"), limits="EUR: 100", is_active=False)
    with pytest.raises(FileError, match="would undo them too:\nmember Lead: is_active: The admin has false"):
        shop.reconfigure(members=with_lead(shop, limits={"EUR": 500}))


def test_a_deleted_rule_stays_deleted_until_its_entry_changes(shop):
    delete(shop, one(shop, Rule))
    assert (shop.reconfigure(), shop.report.kept) == ([], ["rule Two: An admin has deleted it."])
    with pytest.raises(FileError, match="rule Two: An admin has deleted it"):
        shop.reconfigure(rules=[TWO | {"when": "amount > 5"}])
    assert [shop.reconfigure(rules=rules) for rules in ([], [TWO])] == [[], ["created rule Two"]]


def test_an_admins_change_stays_with_its_check_wherever_that_moves(shop):
    save(shop.boss, one(shop, Check), on_fail="reject")
    refunds, other = shop.document["kinds"]
    for checks in ([CHECK | {"holds": "false"}], []):
        with pytest.raises(FileError, match="on_fail"):
            shop.reconfigure(kinds=[refunds | {"checks": checks}, other])
    shop.reconfigure(kinds=[refunds | {"checks": [CHECK | {"holds": "false"}, CHECK | {"ok": "Fine"}]}, other])
    assert [(row.holds, row.on_fail, row.ok) for row in rows(shop, Check)] == [
        ("true", "reject", "Fine"),
        ("false", "warn", ""),
    ]
    delete(shop, rows(shop, Check)[1])
    assert (shop.reconfigure(kinds=[refunds | {"checks": [CHECK | {"ok": "Fine"}]}, other]), len(shop.report.kept)) == (
        [],
        1,
    )


def test_pruning_keeps_what_a_kept_setting_refers_to(shop):
    save(shop.boss, Team, name="finance")
    save(shop.boss, one(shop, Member, name="Lead"), teams=[one(shop, Team).pk])
    save(shop.boss, Connection, name="erp", type="mcp", url="https://erp.example/mcp", read_tools="get")
    save(
        shop.boss,
        Check,
        kind=one(shop, Kind, name="refund").pk,
        connection=one(shop, Connection, name="erp").pk,
        tool="get",
        holds="true",
    )
    assert (shop.reconfigure(prune=True), len(rows(shop, Member, teams__name="finance"))) == ([], 1)


def test_an_agent_that_a_rule_names_is_not_pruned(new_company):
    company = new_company(rules=[TWO | {"when": 'agent == "bot"'}])
    with pytest.raises(FileError, match="rules: Two: It names the agent bot"):
        company.reconfigure(agents=[{"name": "renamed", "kinds": ["refund"]}], prune=True)


def test_an_admins_check_and_a_renamed_connection_stay(shop):
    crm = one(shop, Connection, name="crm")
    save(shop.boss, Check, kind=one(shop, Kind, name="refund").pk, connection=crm.pk, tool="find", holds="amount < 5")
    save(shop.boss, crm, name="customers")
    assert (shop.reconfigure(prune=True), len(rows(shop, Check)), len(rows(shop, Connection))) == ([], 2, 2)


def test_a_secret_that_an_admin_rotated_is_neither_put_back_nor_printed(shop):
    save(shop.boss, one(shop, Connection, name="payouts"), secret=ROTATED)
    try:
        shop.reconfigure()
        said = shop.report.kept
    except FileError as error:  # The audit trail cannot tell what the file's secret was.
        said = str(error).splitlines()[1:]
    assert said == ["connection payouts: secret: The admin has one secret, and the file another."]
    assert one(shop, Connection, name="payouts").credentials == {"secret": ROTATED}


def test_a_new_secret_does_not_go_to_an_admins_address(acme, hook):
    save(acme.browser("admin"), one(acme, Connection), url=f"{hook.url}/elsewhere", secret=SECRET)
    with pytest.raises(FileError, match="payouts: url"):
        acme.reconfigure(connections=[acme.document["connections"][0] | {"secret": ROTATED}])


@pytest.mark.parametrize("lost", ["the event's text", "the event"])
def test_a_difference_that_the_audit_trail_cannot_explain_is_a_conflict(acme, lost):
    with acme.scope():
        AppliedFile.objects.all().delete()
        if lost == "the event":
            Member.objects.filter(name="Lead").update(is_active=False)
        else:
            save(acme.browser("admin"), one(acme, Member, name="Lead"), is_active=False)
            AuditText.objects.filter(event=rows(acme, AuditEvent)[-1]).delete()
    with pytest.raises(FileError, match="member Lead: is_active"):
        acme.reconfigure()


def test_a_dry_run_says_what_would_change_and_what_that_touches(new_company, tmp_path):
    company = new_company(rules=[TWO])
    company.submit(refund("5000"))
    (path := tmp_path / "tenant.yaml").write_text(yaml.safe_dump(company.document | {"rules": []}))
    events = rows(company, AuditEvent)
    assert command("apply", path, "--prune", "--dry-run").splitlines() == [
        "removed rule Two",
        "The rules change. This touches 1 waiting proposal, worth €5,000.00.",
        "That was a dry run, and nothing was changed.",
    ]
    assert (rows(company, AuditEvent), len(rows(company, Rule))) == (events, 1)


@pytest.mark.live
def test_a_name_that_the_terminal_cannot_show_is_no_failure(tmp_path):
    document = tenant_file("shop", "https://pay.example/", members=[]) | {"tenant": {"slug": "shop", "name": "Tölgyfa"}}
    (path := tmp_path / "tenant.yaml").write_text(yaml.safe_dump(document))
    migrated.copy_sqlite_to(tmp_path / "mehet.sqlite3")
    env = os.environ | {
        "MEHET_DATA_DIR": str(tmp_path),
        "PYTHONIOENCODING": "ascii",
        "DATABASE_URL": "",
        "REDIS_URL": "",
    }
    done = subprocess.run([*MANAGE, "apply", path], env=env, capture_output=True, text=True)
    assert (done.returncode, "T\\xf6lgyfa now matches" in done.stdout) == (0, True), done.stderr
