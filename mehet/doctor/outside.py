"""The checks of how Mehet reaches others, and is reached."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from smtplib import SMTPAuthenticationError

import httpx2
from django.conf import settings
from django.core.mail import get_connection
from django.urls import reverse
from django_scopes import scope

from connectors.network.client import tls_context
from connectors.outcomes import Done
from formats.messages import translated
from infra import encryption
from mehet import environment
from mehet.doctor.finding import Finding
from tenants.models import Connection

TIMEOUT_SECONDS = 10
AT_ONCE = 8
PROXY = "The proxy must pass on the Host header and set X-Forwarded-Proto. See deploy/nginx.conf."


def mail() -> Iterator[Finding]:
    if not settings.SENDS_MAIL:
        yield Finding("note", "Mail", "Invitations are printed, and no alert is mailed.", "Set EMAIL_URL to send them.")
        return
    try:
        with get_connection():
            yield Finding("ok", "Mail", f"{settings.EMAIL_HOST} lets Mehet in")
    except SMTPAuthenticationError as error:
        yield Finding("PROBLEM", "Mail", str(error), "Check the user and the password in EMAIL_URL, percent-encoded.")
    except OSError as error:
        yield Finding("PROBLEM", "Mail", str(error), "Check the scheme, the host and the port in EMAIL_URL.")


def base_url() -> Iterator[Finding]:
    """The address is the operator's own, and usually a private one, so the address guard does not apply."""
    url, page = settings.BASE_URL, reverse("account_login")
    if not environment.text("MEHET_BASE_URL"):
        yield Finding("note", "Base URL", "Only this machine can open Mehet.", "Set MEHET_BASE_URL to let others in.")
        return
    try:
        response = httpx2.get(url + page, timeout=TIMEOUT_SECONDS, trust_env=False, verify=tls_context())
    except httpx2.HTTPError as error:
        remedy = "Check MEHET_BASE_URL and its certificate, and that `mehet serve` and the proxy are running."
        yield Finding("PROBLEM", "Base URL", f"{url} cannot be reached from here: {error!r}", remedy)
        return
    if response.status_code == HTTPStatus.OK and settings.CSRF_COOKIE_NAME in response.cookies:
        yield Finding("ok", "Base URL", f"{url} leads to the sign-in page")
    elif response.status_code == HTTPStatus.BAD_REQUEST or response.headers.get("Location") == url + page:
        yield Finding("PROBLEM", "Base URL", f"Mehet does not see requests as sent to {url}.", PROXY)
    else:
        found = f"{url} answers {response.status_code}, and not with Mehet's sign-in page."
        yield Finding("PROBLEM", "Base URL", found, "Check MEHET_BASE_URL, and where the proxy sends it.")


def _test(connection: Connection) -> Finding:
    topic = f"Connection {connection.tenant.slug}/{connection.name}"
    try:
        connection.credentials  # noqa: B018
    except encryption.Unreadable:
        remedy = "Use the MEHET_SECRET_KEY that they were stored with, or enter them again in the admin."
        return Finding("PROBLEM", topic, "Its credentials cannot be decrypted.", remedy)
    with scope(tenant=connection.tenant_id):
        outcome = connection.connector.test()
    if not isinstance(outcome, Done):
        page = reverse("admin:tenants_connection_change", args=[connection.pk])
        remedy = f"Check that system, or correct its URL and credentials at {settings.BASE_URL}{page}"
        return Finding("PROBLEM", topic, translated(outcome.message), remedy)
    if outcome.is_provisional:
        found = (
            f"It can be reached, but that does not show that its credentials are right. {translated(outcome.result)}"
        )
        return Finding("note", topic, found, "Try one of its read tools in the admin.")
    if connection.is_paused or connection.tenant.is_paused:
        return Finding("note", topic, "It answers, but its actions are paused.", "Resume them in the admin.")
    return Finding("ok", topic, translated(outcome.result))


def connections() -> Iterator[Finding]:
    active = Connection.of_all_tenants().filter(is_active=True).select_related("tenant").order_by("tenant", "name")
    with ThreadPoolExecutor(AT_ONCE) as threads:
        yield from threads.map(_test, active)
