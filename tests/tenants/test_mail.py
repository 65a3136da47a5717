"""EMAIL_URL against a real SMTP server, with TLS and a password."""

import ssl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from django.test import Client

from mehet import environment
from tenants import mail
from tenants.models import Mail, Member
from tests.admin.pages import one, save, url
from tests.support.live import free_port
from tests.support.mailbox import Mailbox
from tests.tenants.test_signin import send_mail

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH while not requiring TLS")


@pytest.fixture
def read(monkeypatch):
    def with_url(address):
        monkeypatch.setenv("EMAIL_URL", address)
        return environment.mail()

    return with_url


@pytest.fixture
def send(db, read, settings, monkeypatch, tmp_path):
    """Sends one mail to a server that takes a password with or without TLS. Returns the error and what it saw."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))

    def through(scheme, *, tls, certified="127.0.0.1", password="p%40ss"):
        box, logins, failure = Mailbox(), [], None

        def check(server, session, envelope, mechanism, login):
            logins.append((login.password, bool(server.transport.get_extra_info("ssl_object"))))
            return AuthResult(success=login.password == b"p@ss", handled=False)

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(certified).configure_cert(context)
        options = {"implicit": {"ssl_context": context}, "starttls": {"tls_context": context}, None: {}}[tls]
        for name, value in read(f"{scheme}://me:{password}@127.0.0.1:{box.port}").items():
            setattr(settings, name, value)
        with box.serving(authenticator=check, auth_require_tls=False, **options):
            try:
                mail.send_now("lead@example.com", "Hello", "Szia")
            except OSError as error:
                failure = error
        return failure, logins, len(box.of("lead"))

    return through


@pytest.mark.parametrize(
    ("scheme", "tls"),
    [("smtps", "implicit"), ("smtp+ssl", "implicit"), ("smtp", "starttls"), ("smtp+tls", "starttls")],
)
def test_the_password_travels_only_inside_tls(send, scheme, tls):
    assert send(scheme, tls=tls) == (None, [(b"p@ss", True)], 1)


@pytest.mark.parametrize(
    ("scheme", "server"),
    [
        ("smtp", {"tls": None}),
        ("smtp", {"tls": "starttls", "certified": "other.example.com"}),
        ("smtps", {"tls": "implicit", "certified": "other.example.com"}),
    ],
)
def test_a_server_without_tls_or_with_the_wrong_certificate_gets_no_password(send, scheme, server):
    error, logins, delivered = send(scheme, **server)
    assert (mail.is_permanent(error), logins, delivered) == (True, [], 0)


def test_a_wrong_password_is_permanent(send):
    assert mail.is_permanent(send("smtps", tls="implicit", password="wrong")[0])


@pytest.mark.parametrize(
    ("address", "port", "tls"),
    [
        ("smtps://me:x@mail.example.com", 465, "SSL"),
        ("smtps://me:x@mail.example.com:465", 465, "SSL"),
        ("smtp://me:x@mail.example.com:465", 465, "SSL"),
        ("smtps://me:x@mail.example.com:587", 587, "TLS"),
        ("smtp://me:x@mail.example.com:587?EMAIL_USE_TLS=0", 587, "TLS"),
        ("smtp+tls://mail.example.com", 25, "TLS"),
        ("smtp://mail.example.com", 25, ""),
    ],
)
def test_the_usual_ports_get_the_kind_of_tls_that_they_speak(read, address, port, tls):
    config = read(address)
    assert (config["EMAIL_PORT"], "".join(each for each in ("SSL", "TLS") if config[f"EMAIL_USE_{each}"])) == (
        port,
        tls,
    )


@pytest.mark.parametrize("command", ["RCPT", "DATA"])
def test_a_permanent_error_ends_the_mail_and_the_admin_sees_it(acme, mailbox, command):
    admin = acme.browser("admin")
    save(admin, Member, email="new@example.com", name="New", is_auditor="on")
    Client().post("/accounts/password/reset/", {"email": "lead@example.com"})
    mailbox.refusals[command] = "450 Mailbox busy"
    send_mail()
    assert (Mail.objects.exclude(due_at=None).count(), "not delivered" in admin.get(url(Member)).text) == (2, False)
    mailbox.refusals[command] = "550 No such user"
    send_mail()
    assert (Mail.objects.get().due_at, "Invitation not delivered" in admin.get(url(Member)).text) == (None, True)

    mailbox.refusals.clear()
    admin.post(url(Member), {"action": "invite", "_selected_action": one(acme, Member, name="New").pk})
    send_mail()
    assert (len(mailbox.messages), "not delivered" in admin.get(url(Member)).text) == (1, False)


def test_a_server_that_cannot_be_reached_is_tried_again(acme, mailbox, settings):
    settings.EMAIL_PORT = free_port()
    mail.send_later("lead@example.com", "Hello", "Szia")
    send_mail()
    assert Mail.objects.exclude(due_at=None).get().attempts == 1
