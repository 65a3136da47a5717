import ssl
from datetime import timedelta
from io import StringIO

import pytest
import trustme
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from mehet.doctor import outside, services
from tenants import heartbeat
from tenants.models import Connection
from tests.support.live import free_port
from tests.support.marks import on_postgres
from tests.support.targets import HttpTarget, Reply


def examined():
    """The problems that it names, each with its remedy."""
    out = StringIO()
    try:
        call_command("doctor", stdout=out)
    except CommandError:
        entries = out.getvalue().replace("\n         ", " ").splitlines()
        return [entry.removeprefix("PROBLEM  ") for entry in entries if entry.startswith("PROBLEM")] or ["unnamed"]
    return []


@pytest.fixture
def healthy(acme):
    heartbeat.beat()
    return acme


def test_a_healthy_installation_has_no_problem_and_nothing_is_carried_out(healthy, hook, mailbox):
    assert examined() == []
    assert [request.json["type"] for request in hook.requests] == ["connection.test"]


def test_a_missing_worker(acme):
    [problem] = examined()
    assert (problem.startswith("Worker:"), "Start `mehet" in problem) == (True, True)


def test_a_broker_that_is_away(healthy, settings):
    settings.REDIS_URL = f"redis://:hunter2@127.0.0.1:{free_port()}/0"
    [problem] = examined()
    assert (problem.startswith("Broker:"), "REDIS_URL" in problem, "hunter2" in problem) == (True, True, False)


def test_a_database_that_is_away_or_old(healthy, monkeypatch):
    def refuse():
        raise OperationalError("connection refused")

    monkeypatch.setattr(services, "is_behind", lambda: True)
    assert "older version" in examined()[0]
    monkeypatch.setattr(services, "is_behind", refuse)
    [problem] = examined()
    assert problem.startswith("Database: connection refused Check ")


def test_a_database_of_a_newer_version(healthy):
    MigrationRecorder(connection).record_applied("approvals", "9999_later")
    [problem] = examined()
    assert "migrated by a newer version" in problem


def test_a_clock_that_is_wrong(healthy, monkeypatch):
    earlier = timezone.now() - timedelta(minutes=5)
    monkeypatch.setattr(timezone, "now", lambda: earlier)
    [problem] = examined()
    assert (problem.startswith("Clock:"), "NTP" in problem) == (True, True)


def test_a_mail_server_that_is_away(healthy, mailbox, settings):
    settings.EMAIL_PORT = free_port()
    [problem] = examined()
    assert (problem.startswith("Mail:"), "EMAIL_URL" in problem) == (True, True)


@pytest.mark.parametrize(("status", "cause"), [(200, "not with Mehet's sign-in page"), (400, "the Host header")])
def test_a_base_url_that_leads_elsewhere(hook, settings, monkeypatch, status, cause):
    settings.BASE_URL = hook.url
    monkeypatch.setenv("MEHET_BASE_URL", hook.url)
    hook.script.append(Reply(status))
    [finding] = outside.base_url()
    assert (finding.level, cause in str(finding)) == ("PROBLEM", True)


@pytest.mark.parametrize(("is_trusted", "level"), [(True, "ok"), (False, "PROBLEM")])
def test_a_base_url_behind_the_companys_own_authority(settings, monkeypatch, tmp_path, is_trusted, level):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    (authority if is_trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    monkeypatch.setattr(outside, "tls_context", outside.tls_context.__wrapped__)  # As in a new process.
    with HttpTarget(tls=context) as proxy:
        proxy.script.append(Reply(headers={"Set-Cookie": f"{settings.CSRF_COOKIE_NAME}=token"}))
        settings.BASE_URL = proxy.url
        monkeypatch.setenv("MEHET_BASE_URL", proxy.url)
        [finding] = outside.base_url()
    assert (finding.level, "certificate" in str(finding)) == (level, not is_trusted)


def test_a_connection_that_refuses_or_whose_key_is_lost(healthy, hook):
    hook.script.append(Reply(401))
    [problem] = examined()
    assert (problem.startswith("Connection acme/payouts:"), "/change/" in problem) == (True, True)
    Connection.of_all_tenants().update(encrypted_credentials="unreadable")
    assert "MEHET_SECRET_KEY" in examined()[0]


@on_postgres
@pytest.mark.parametrize(
    "statement",
    [
        "DROP INDEX proposal_words",
        "UPDATE pg_index SET indisvalid = FALSE WHERE indexrelid = 'proposal_words'::regclass",
    ],
)
def test_a_missing_index_of_words_comes_with_its_statement(db, statement):
    assert list(services.word_index()) == []
    with connection.cursor() as cursor:
        cursor.execute(statement)
    [finding] = services.word_index()
    assert "gin_trgm_ops" in finding.remedy
