import json
import logging
import os
import re
import shutil
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from allauth.mfa.totp.internal.auth import TOTP
from django.core.management import CommandError
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from approvals.models import AlertChannel
from infra import logs
from tenants import heartbeat
from tenants.audit import keys
from tenants.audit.sealing import seal_all
from tenants.models import Connection, User
from tenants.signin.adapters import MfaAdapter
from tests.admin.pages import one
from tests.approvals.support import answered, withdraw
from tests.support.commands import command
from tests.support.documents import PASSWORD, SECRET, key_of, refund, tenant_file, webhook
from tests.support.files import PDF, photo
from tests.support.live import MANAGE, LiveMehet, LiveTenant, Person, free_port, is_up, until
from tests.support.targets import HANG

scaled = pytest.mark.skipif(not os.environ.get("REDIS_URL"), reason="It needs PostgreSQL and Redis.")
embedded = pytest.mark.skipif(bool(os.environ.get("REDIS_URL")), reason="It is about SQLite.")


def limited(company, **limits):
    company.reconfigure(agents=[{"name": "bot", "key": key_of(company.slug), "kinds": ["refund"], "limits": limits}])


def test_a_runaway_is_slowed_down_and_others_are_not(acme):
    limited(acme, requests_per_minute=2)
    answers = [acme.post(refund()) for _ in range(3)]
    assert ([answer.status_code for answer in answers], 0 < int(answers[2]["Retry-After"]) <= 30) == (
        [201, 201, 429],
        True,
    )
    assert acme.api().post("/v1/traces", {}, content_type="application/json").status_code == 429
    assert acme.post(refund(), agent="other-bot").status_code == 201


def test_pending_proposals_are_capped_and_a_repeat_still_gets_its_answer(acme):
    limited(acme, pending_proposals=20)
    first = acme.submit(body := refund())
    assert [acme.post(refund()).status_code for _ in range(20)] == [201] * 19 + [429]
    assert acme.post(body).status_code == 200
    withdraw(acme, first)
    assert [acme.post(refund()).status_code for _ in range(2)] == [201, 429]


def test_metrics_need_their_token_and_a_banner_shows_that_no_worker_is_alive(acme, hook, settings):
    def scraped():
        text = Client(headers={"Authorization": "Bearer the-token"}).get("/metrics").text
        return {
            (s.name, *sorted(s.labels.values())): s.value
            for each in text_string_to_metric_families(text)
            for s in each.samples
        }

    assert Client().get("/metrics").status_code == 404
    settings.METRICS_TOKEN = "the-token"
    assert acme.api().get("/metrics").status_code == 401
    acme.submit(), answered(acme, hook, 422)
    found = scraped()
    assert found["mehet_pending_proposals", "acme"] == found["mehet_proposals_last_day", "acme", "failed"] == 1
    assert found["mehet_oldest_wait_seconds", "acme"] > 0
    for is_alive in (False, True):
        assert (scraped()["mehet_worker_alive",], "No worker is running" in acme.page().text) == (
            is_alive,
            not is_alive,
        )
        heartbeat.beat()


def test_a_log_line_hides_a_link_that_sets_a_password():
    record = logging.makeLogRecord({"msg": "Failed: /accounts/password/reset/key/1-abc/"})
    assert (
        json.loads(logs.JsonFormatter().format(record))["message"] == "Failed: /accounts/password/reset/key/[hidden]/"
    )


def test_after_rotating_the_key_all_is_readable_and_the_chain_goes_on(acme, settings, monkeypatch, tmp_path):
    acme.reconfigure(slack=[{"name": "support", "url": "https://slack.example/hook"}])
    totp = TOTP.activate(User.objects.first(), "JBSWY3DPEHPK3PXP").instance
    (tmp_path / "earlier").write_text(command("export_audit", "acme"))
    acme.carry_out()
    old, old_public, settings.SECRET_KEY = (
        settings.SECRET_KEY,
        keys.public_key(),
        "another secret key, and long enough too",
    )
    monkeypatch.setenv("MEHET_OLD_SECRET_KEY", "not the old one")
    with pytest.raises(CommandError, match="Nothing was changed"):
        command("rotate_key")
    monkeypatch.setenv("MEHET_OLD_SECRET_KEY", old)
    command("rotate_key")
    totp.refresh_from_db()
    assert (one(acme, Connection).credentials, one(acme, AlertChannel).url) == (
        {"secret": SECRET},
        "https://slack.example/hook",
    )
    assert MfaAdapter().decrypt(totp.data["secret"]) == "JBSWY3DPEHPK3PXP"
    acme.submit()
    seal_all()
    assert (
        keys.public_key() != old_public,
        "intact" in command("verify_audit", "--against", tmp_path / "earlier"),
    ) == (True, True)


@embedded
@pytest.mark.live
def test_the_deployment_check_is_clean_with_https(tmp_path):
    env = os.environ | {"MEHET_DATA_DIR": str(tmp_path), "MEHET_BASE_URL": "https://mehet.example.com"}
    assert (
        "no issues (0 silenced)"
        in subprocess.run([*MANAGE, "check", "--deploy"], env=env, capture_output=True, text=True).stdout
    )


def pg_tool(name):
    return max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=name)


@pytest.mark.live
def test_sigterm_lets_an_action_finish_and_a_backup_restores_it(tmp_path, hook):
    (tmp_path / "restored/data").mkdir(parents=True)
    env = {"MEHET_LOG_FORMAT": "json", "MEHET_SECRET_KEY": "a secret key that both of them are given"}
    with LiveMehet(tmp_path, **env) as live:
        shop = live.apply(tenant_file("shop", "", connections=[webhook("payouts", hook.url, timeout_seconds=60)]))
        proposal = shop.api.post(
            "/proposals", json=refund(), headers={"traceparent": f"00-{'b' * 32}-{'a' * 16}-01"}
        ).json()
        hook.script.append(HANG)
        Person(live.url, "lead@example.com", PASSWORD).decide("approve", proposal)
        until(lambda: hook.requests)
        for process in live.processes:
            process.send_signal(signal.SIGTERM)
        with pytest.raises(subprocess.TimeoutExpired):
            live.processes[-1].wait(7)  # Longer than the workers are waited for as threads.
        hook.released.set()
        assert {process.wait(30) for process in live.processes} == {0}
        lines = [json.loads(line) for line in live.log.read_text().splitlines() if line.startswith("{")]
        assert {"proposal_id": proposal["id"], "trace_id": "b" * 32, "state": "executed"}.items() <= lines[-1].items()
        assert not any(secret in live.log.read_text() for secret in (SECRET, PASSWORD, key_of("shop")))

        restored = LiveMehet(tmp_path / "restored", is_empty=True, **env)
        if live.database:
            subprocess.run([pg_tool("pg_dump"), "-Fc", "-f", tmp_path / "dump", live.env["DATABASE_URL"]], check=True)
            subprocess.run([pg_tool("pg_restore"), "-d", restored.env["DATABASE_URL"], tmp_path / "dump"], check=True)
        else:
            live.command("backup", tmp_path / "restored/data/mehet.sqlite3")
    with restored:
        assert (LiveTenant(restored, "shop").get(proposal)["state"], len(hook.requests)) == ("executed", 1)
        assert "intact" in restored.command("verify-audit").stdout


@scaled
@pytest.mark.live
@pytest.mark.release
def test_a_sqlite_installation_moves_to_postgresql(tmp_path, hook):
    on_sqlite = LiveMehet(tmp_path, DATABASE_URL="", REDIS_URL="")
    with on_sqlite:
        shop = on_sqlite.apply(tenant_file("shop", hook.url))
        photo_id = shop.api.post("/attachments", files={"file": ("a.png", photo())}).json()["id"]
        paid, waiting = (
            shop.submit(refund() | {"attachments": [photo_id]}),
            shop.submit(refund(customer_name="Tölgyfa") | {"metadata": {"n": 1e20}}),
        )
        Person(on_sqlite.url, "lead@example.com", PASSWORD).decide("approve", paid)
        paid = shop.reaches(paid, "executed")
    moved = LiveMehet(tmp_path)
    assert "Copied 1 tenants" in moved.command("import-sqlite", tmp_path / "data/mehet.sqlite3").stdout
    with moved:
        shop = LiveTenant(moved, "shop")
        assert shop.get(paid) | {"url": ""} == paid | {"url": ""}
        (lead := Person(moved.url, "lead@example.com", PASSWORD)).decide("approve", waiting)
        assert lead.http.get(f"/t/shop/attachments/{photo_id}").content == photo()
        shop.reaches(waiting, "executed")
        assert "intact" in moved.command("verify-audit").stdout


@scaled
@pytest.mark.live
@pytest.mark.release
def test_web_processes_start_together_behind_nginx_and_share_their_pushes(tmp_path, hook):
    if not (nginx := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("It needs nginx.")
    other_port, url = free_port(), f"http://127.0.0.1:{free_port()}"
    live = LiveMehet(tmp_path, is_empty=True, MEHET_BASE_URL=url)
    site = (
        (Path(__file__).parents[2] / "deploy/nginx.conf")
        .read_text()
        .replace("listen 8000", f"listen {urlsplit(url).netloc}")
    )
    site = site.replace("server web:8000;", f"server 127.0.0.1:{live.port}; server 127.0.0.1:{other_port};")
    folders = "".join(f"{name}_temp_path {tmp_path};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{ {folders}\n{site} }}"
    )
    with ExitStack() as stack:
        for started in (
            [*MANAGE, "serve", "--port", str(other_port)],
            [nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"],
        ):
            stack.callback(stack.enter_context(subprocess.Popen(started, env=live.env)).kill)
        stack.enter_context(live)
        until(lambda: is_up(f"http://127.0.0.1:{other_port}"), 60)
        shop, lead = live.apply(tenant_file("shop", hook.url)), Person(url, "lead@example.com", PASSWORD)
        headers = {"Origin": url, "Cookie": f"sessionid={lead.http.cookies['sessionid']}"}
        address = re.sub("^http", "ws", url) + "/t/shop/live"
        sockets = [stack.enter_context(connect(address, additional_headers=headers, proxy=None)) for _ in range(2)]
        for socket in sockets:
            socket.recv(20)
        for size, status in ((10 * 2**20, 201), (10 * 2**20 + 1, 413)):
            upload = {"files": {"file": ("a.pdf", PDF.ljust(size))}, "headers": shop.api.headers}
            assert lead.http.post("/api/v1/attachments", **upload).status_code == status
        proposal = shop.submit()
        for socket in sockets:
            until(lambda socket=socket: proposal["id"] in socket.recv(20))
        assert (lead.decide("approve", proposal).status_code, lead.http.get("/metrics").status_code) == (302, 404)
        shop.reaches(proposal, "executed")
        assert "No worker" not in lead.http.get("/t/shop/").text
