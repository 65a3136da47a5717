from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from agents.access import keys
from agents.models import Agent, Key
from approvals.models import Kind
from mehet.tenantfile.reading import FileError, read
from tenants.models import AuditEvent, Connection, Member, Team, Tenant, User
from tests.admin.pages import last_event, one, rows
from tests.support.documents import PASSWORD, SECRET, key_of, member, webhook

URL = "https://pay.example.com/hook"  # Stored, never called.
FILE = f"""\
tenant: {{slug: acme, name: Árvíz Kft, timezone: Europe/Budapest, undo_seconds: 7}}
members:
  - email: Lead@example.com
    password: ${{LEAD_PASSWORD}}
    roles: [supervisor]
    teams: [no, 010]
connections:
  - {{name: payouts, type: webhook, url: "{URL}", secret: "${{HOOK_SECRET}}", idempotent: yes}}
kinds:
  - name: refund
    connection: payouts
    reject_reasons: ["Costs $${{MUCH}}"]
"""


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setenv("LEAD_PASSWORD", PASSWORD)
    monkeypatch.setenv("HOOK_SECRET", SECRET)

    def save(content):
        path = tmp_path / "tenant.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def run(path, *flags):
    call_command("apply", str(path), *flags, stdout=(out := StringIO()))
    return out.getvalue().splitlines()


def test_the_command_lists_its_changes_and_a_repeat_makes_none(db, saved):
    assert "created connection payouts" in run(saved(FILE))
    version = Tenant.objects.get().config_version
    assert run(saved(FILE), "--prune") == ["Árvíz Kft already matches the file: /t/acme/"]
    assert Tenant.objects.get().config_version == version
    assert User.objects.get(email="lead@example.com").check_password(PASSWORD)


def test_an_error_in_the_last_entry_leaves_nothing_behind(db, saved):
    with pytest.raises(CommandError, match=r"Nothing was changed\.\nagents: bot: kinds: There is no kind named refnud"):
        run(saved(FILE + "agents: [{name: bot, kinds: [refnud]}]"))
    assert (Tenant.objects.count(), User.objects.count()) == (0, 0)


def test_values_mean_what_people_mean_by_them(saved):
    file = read(saved(FILE))
    assert file.members[0].teams == ["no", "010"]
    assert (file.connections[0].idempotent, file.connections[0].secret) == (True, SECRET)
    assert file.kinds[0].reject_reasons == ["Costs ${MUCH}"]


def test_a_variable_is_neither_read_as_yaml_nor_expanded_again(saved, monkeypatch):
    monkeypatch.setenv("LEAD_PASSWORD", "a: [b] # ${HOOK_SECRET}")
    assert read(saved(FILE)).members[0].password == "a: [b] # ${HOOK_SECRET}"


@pytest.mark.parametrize(
    "content",
    [
        FILE.replace("\n", "\r\n"),
        FILE.encode("utf-8-sig"),
        FILE.encode("utf-16"),
        FILE.replace("undo_seconds: 7", 'undo_seconds: "7"'),
        f"# Ours\n---\n{FILE}...\n",
        FILE.replace("\n", "  \n\n"),
        FILE.replace("[supervisor]", "supervisor") + "agents:",
    ],
    ids=["crlf", "bom", "utf-16", "quoted number", "markers", "blank lines", "shorthand"],
)
def test_a_file_reads_the_same_however_it_was_saved(saved, content):
    assert read(saved(content)) == read(saved(FILE))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FILE.replace("LEAD_PASSWORD", "UNSET"), "members: Lead@example.com: password: The variable UNSET is not set"),
        (FILE + "    conection: x", "kinds: refund: conection: "),
        (FILE + "tenants: []", "^tenants: "),
        (FILE + "kinds: []", "Line 13: kinds is given twice"),
        (FILE.replace("[supervisor]", "[boss]"), "members: Lead@example.com: roles: entry 1: "),
        (FILE.replace("${LEAD_PASSWORD}", "12345678"), "password: Put it in quotes"),
        (FILE.replace('"${HOOK_SECRET}"', "${HOOK_SECRET}"), "Line 8 .* needs quotes"),
        (FILE.replace("    roles", "\troles"), "Line 5 .* spaces"),
        (FILE.replace("email: ", "email:\xa0"), "no-break space"),
        (FILE.encode("cp1250"), "UTF-8"),
        (FILE + "agents: !!python/name:os.getcwd", "Line 13 is not valid YAML"),
        (FILE + "agents: &loop [*loop]", "nested too deeply"),
        ("", "^The file: "),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "file",
)
def test_a_file_that_cannot_be_read_is_refused_with_the_place(saved, content, message):
    with pytest.raises(FileError, match=message):
        read(saved(content))


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"tenant": {"slug": "acme", "timezone": "Budapest"}}, "tenant: timezone: Name a time zone"),
        ({"tenant": {"slug": "acme", "undo_seconds": -1}}, "tenant: undo_seconds: "),
        ({"members": [member("new", password="short")]}, "members: new@example.com: password: "),
        ({"members": [member("new", roles=[])]}, "members: new@example.com: Give the member at least one role"),
        ({"members": [member("lead"), member("LEAD")]}, "members: lead@example.com: It is listed 2 times"),
        ({"members": [member("lead", teams=["x" * 61])]}, "members: lead@example.com: teams: "),
        ({"connections": [webhook("a", "pay.example.com")]}, "connections: a: url: "),
        ({"connections": [webhook("a", URL, secret="weak")]}, "connections: a: secret: "),
        ({"connections": [webhook("a", URL, type="ftp")]}, "connections: a: type: Must be one of"),
        ({"kinds": [{"name": "refund", "connection": "gone"}]}, "kinds: refund: connection: There is no"),
        ({"kinds": [{"name": "refund", "connection": "payouts", "expires_in": 10**20}]}, "kinds: refund: expires_in: "),
        ({"agents": [{"name": "bot", "key": "short"}]}, "agents: bot: key: Needs 32"),
        ({"agents": [{"name": "new", "key": key_of("acme")}]}, "agents: new: key: .* another agent's"),
    ],
)
def test_an_error_names_its_entry_and_changes_nothing(acme, sections, message):
    before = rows(acme, AuditEvent)
    with pytest.raises(FileError, match=f"^{message}"):
        acme.reconfigure(**{"tenant": {"slug": "acme", "name": "Renamed"}} | sections)
    assert (one(acme, Tenant).name, rows(acme, AuditEvent)) == ("Acme", before)


def test_entries_are_updated_by_name_and_audited_but_passwords_stay(acme):
    assert acme.reconfigure(members=[member("lead", ["auditor"], password="something else")]) == ["changed member Lead"]
    action, text = last_event(acme)
    assert (action, text["by"]) == ("member.changed", "mehet apply")
    assert text["changes"] == {"is_auditor": [False, True], "is_supervisor": [True, False]}
    assert User.objects.get(email="lead@example.com").check_password(PASSWORD)


def test_only_prune_removes_and_it_keeps_what_the_records_name(acme, new_company):
    other = new_company()
    acme.reconfigure(members=[member("lead", teams=["support"])])
    acme.submit()
    assert acme.reconfigure(members=[], connections=[], kinds=[], agents=[]) == []
    acme.reconfigure(prune=True)
    assert [(kind.name, kind.is_active) for kind in rows(acme, Kind)] == [("refund", False)]
    assert rows(acme, Team) == []
    for model in (Member, Agent, Connection):
        assert {row.is_active for row in rows(acme, model)} == {False}
        assert {row.is_active for row in rows(other, model)} == {True}
    assert (acme.page().status_code, acme.api().get("/api/v1/kinds").status_code) == (404, 401)
    assert acme.reconfigure(prune=True) == []


def test_prune_refuses_to_take_a_connection_from_a_kind(acme):
    with pytest.raises(FileError, match="connection: payouts is not in the file"):
        acme.reconfigure(prune=True, connections=[])


def test_a_new_key_in_the_file_revokes_the_files_old_one_for_good(acme):
    acme.reconfigure(agents=[{"name": "bot", "key": "n" * 32}])
    assert (keys.authenticate(key_of("acme")), keys.authenticate("n" * 32).name) == (None, "bot")
    with pytest.raises(FileError, match="was revoked"):
        acme.reconfigure(agents=[{"name": "bot", "key": key_of("acme")}])


def test_prune_revokes_a_key_that_left_the_file_but_not_one_that_an_admin_issued(acme):
    issued = Key(tenant=acme.tenant, agent=one(acme, Agent, name="bot"))
    keys.set_secret(issued, "i" * 32)
    issued.save()
    acme.reconfigure(agents=[{"name": "bot"}])
    assert keys.authenticate(key_of("acme"))
    acme.reconfigure(prune=True)
    assert (keys.authenticate(key_of("acme")), keys.authenticate("i" * 32).name) == (None, "bot")
