"""Every URL against every kind of visitor. A new URL needs a row in `TABLE`; a new admin page, one in `ADMIN`."""

import re

import pytest
from django.test import Client
from django.urls import get_resolver, reverse

from agents.models import Span
from approvals import attachments
from approvals.models import Decision
from pages.queue.decide import ACTIONS
from tenants.models import AuditEvent
from tests.admin.pages import MODELS, fill_every_table, name_of, operator, rows
from tests.support.documents import member, refund
from tests.support.gateway import call

VISITORS = ("anonymous", "outsider", "supervisor", "auditor", "admin", "operator")
LOGIN = "sent to sign in"
ON = "sent on"  # Any other redirect.


def everyone(answer):
    return (answer,) * len(VISITORS)


def signed_in(answer):
    return (LOGIN, *everyone(answer)[1:])


def admins(answer, *, operator=None):
    """The outsider is a supervisor elsewhere. Admins of other tenants are in tests/admin/test_tenancy.py."""
    return (LOGIN, 403, 403, 403, answer, operator or answer)


MEMBERS = (LOGIN, 404, 200, 200, 200, 404)

# By the URL's name, or its pattern if it has none: what each of VISITORS gets for a GET, or for the method given.
TABLE = {
    "home": (LOGIN, ON, ON, ON, ON, ON),
    **dict.fromkeys(["queue", "attention", "history", "proposal"], MEMBERS),
    **dict.fromkeys(["POST queue", "POST attention", "POST history"], MEMBERS),
    **dict.fromkeys(["runs", "run", "span", "proposal_steps", "usage"], MEMBERS),
    # The post names no version, so a supervisor gets as far as being told that.
    **{f"POST {action}": (LOGIN, 404, 422, 403, 403, 404) for action in ACTIONS},
    **dict.fromkeys(ACTIONS, everyone(405)),
    "review_batch": (LOGIN, 404, 200, 403, 403, 404),
    **dict.fromkeys(["POST approve_many", "POST reject_many"], (LOGIN, 404, 422, 403, 403, 404)),
    **dict.fromkeys(["approve_many", "reject_many", "undo_many"], everyone(405)),
    # There is no such batch. Those that exist are in tests/pages/test_batches.py.
    **dict.fromkeys(["batch", "POST undo_many"], signed_in(404)),
    "try_agent": (LOGIN, 404, 403, 403, 200, 404),
    "POST talk": (LOGIN, 404, 403, 403, 404, 404),
    **dict.fromkeys(["export", "insights", "preferences"], MEMBERS),
    "spot_checks": MEMBERS,
    "POST answer_spot_check": (LOGIN, 404, 404, 404, 403, 404),  # There is no such spot check.
    "answer_spot_check": everyone(405),
    **dict.fromkeys(["export_audit", "reconcile"], (LOGIN, 404, 403, 200, 200, 404)),
    "POST reconcile": (LOGIN, 404, 403, 422, 422, 404),
    # There is no such comparison. Those that exist are in tests/mehet/test_reconciling.py.
    **dict.fromkeys(["reconciliation", "export_differences"], (LOGIN, 404, 403, 404, 404, 404)),
    "POST answer_invitation": signed_in(ON),
    **dict.fromkeys(["restored", "customers"], admins(200)),
    "POST customers": admins(ON),
    "set_language": everyone(ON),
    "mfa_index": signed_in(200),
    "mfa_authenticate": (LOGIN, ON, ON, ON, ON, ON),
    **dict.fromkeys(["mfa_reauthenticate", "mfa_activate_totp", "mfa_generate_recovery_codes"], signed_in(ON)),
    **dict.fromkeys(["mfa_deactivate_totp", "mfa_view_recovery_codes", "mfa_download_recovery_codes"], signed_in(404)),
    **dict.fromkeys(["mfa_add_webauthn", "mfa_remove_webauthn", "mfa_reauthenticate_webauthn"], signed_in(ON)),
    "mfa_login_webauthn": (LOGIN, ON, ON, ON, ON, ON),
    **dict.fromkeys(["openid_connect_login", "openid_connect_callback", "link_identity"], everyone(404)),
    "sso_required": signed_in(200),
    "away": (LOGIN, 404, 200, 403, 403, 404),
    "POST end_stand_in": signed_in(404),
    # A session is no key.
    **dict.fromkeys(
        ["api:list_proposals", "api:get_proposal", "api:list_kinds", "api:get_run", "POST otlp"], everyone(401)
    ),
    **dict.fromkeys(
        ["POST api:submit_proposal", "POST api:preview_proposal", "POST api:withdraw_proposal"], everyone(401)
    ),
    **dict.fromkeys(["POST api:start_run", "POST api:add_message", "POST api:cancel_run"], everyone(401)),
    **dict.fromkeys(["POST api:upload_attachment", "POST api:answer_question"], everyone(401)),
    "attachment": MEMBERS,
    "service_worker": everyone(200),
    "POST add_device": (LOGIN, 404, 422, 422, 422, 404),
    **dict.fromkeys(["POST change_device", "POST unlink_slack"], (LOGIN, 404, ON, ON, ON, 404)),
    "link_slack": (LOGIN, 404, 410, 410, 410, 404),
    "POST slack_interactions": everyone(401),
    "api:stream_events": everyone(401),
    **dict.fromkeys(["api:openapi-json", "api:openapi-view"], everyone(200)),
    "api:api-root": everyone(404),
    "account_login": (200, ON, ON, ON, ON, ON),
    "account_signup": (200, ON, ON, ON, ON, ON),
    "account_logout": (ON, 200, 200, 200, 200, 200),
    "account_inactive": everyone(200),
    "account_reauthenticate": signed_in(200),
    **dict.fromkeys(["account_request_reauthentication_code", "account_confirm_reauthentication_code"], signed_in(403)),
    "account_confirm_login_code": (LOGIN, ON, ON, ON, ON, ON),
    "account_change_password": signed_in(200),
    "account_set_password": signed_in(ON),
    "account_reset_password": everyone(200),
    "account_reset_password_done": everyone(200),
    "account_reset_password_from_key": everyone(200),
    "account_reset_password_from_key_done": everyone(200),
    "accounts/^(?:email|confirm-email)/": everyone(404),
    **dict.fromkeys(["account_email", "account_email_verification_sent", "account_confirm_email"], everyone(404)),
    **dict.fromkeys(["admin:index", "admin:app_list", "admin:search", "admin:jsi18n"], admins(200)),
    **dict.fromkeys(["admin:password_change", "admin:password_change_done", "admin:login"], admins(ON)),
    "admin:logout": everyone(ON),
    **dict.fromkeys(["admin:tenants_tool_discover", "admin:alerts_slackapp_test"], admins(405)),
    **dict.fromkeys(["admin:tenants_tool_try", "admin:approvals_kind_request"], admins(200)),
    "admin:tenants_connection_import": admins(404),  # That connection is a webhook.
    "admin:autocomplete": admins(403),
    "admin/(?P<url>.*)$": admins(404),
}
UNNAMED = {"accounts/^(?:email|confirm-email)/": "/accounts/email/", "admin/(?P<url>.*)$": "/admin/nothing/"}

# What a tenant's admin and an operator may do with each model, besides nothing.
ADMIN = {
    "tenant": ("view", "view add"),
    "user": ("", "view"),
    "slackapp": ("view delete",) * 2,  # The tenant has its one already.
    **dict.fromkeys(["team", "connection", "kind", "check", "lookup", "rule", "standin"], ("view add delete",) * 2),
    **dict.fromkeys(["grant", "hosting", "modelprice", "slackchannel"], ("view add delete",) * 2),
    **dict.fromkeys(["member", "agent", "key"], ("view add",) * 2),
    **dict.fromkeys(["tool", "proposal", "decision", "callback", "auditevent", "slacklink"], ("view",) * 2),
}
ADMIN_PAGES = {"changelist": "view", "change": "view", "history": "view", "add": "add", "delete": "delete"}


def admin_rows(model):
    app, name = model._meta.app_label, name_of(model)
    for page, right in ADMIN_PAGES.items() if name in ADMIN else ():
        granted = ON if page == "history" else 200
        as_admin, as_operator = (granted if right in rights else 403 for rights in ADMIN[name])
        yield f"admin:{app}_{name}_{page}", admins(as_admin, operator=as_operator)
    yield f"admin/{app}/{name}/<path:object_id>/", admins(ON)


TABLE |= {key: answers for model in MODELS for key, answers in admin_rows(model)}


def routes(patterns=None, prefix="", namespace=""):
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(entry.pattern)
        if hasattr(entry, "url_patterns"):
            inner = f"{entry.namespace.partition('-')[0]}:" if entry.namespace else namespace
            yield from routes(entry.url_patterns, route, inner)
        else:
            yield (namespace + entry.name if entry.name else route), route


ROUTES = dict(routes())


def path_of(name, company, proposal):
    if name in UNNAMED:
        return UNNAMED[name]
    route = ROUTES[name]
    values = {"slug": company.slug, "proposal_id": proposal["id"], "id": proposal["id"]}
    values |= {
        "app_label": "tenants",
        "key": "none",
        "uidb36": "0",
        "batch_id": proposal["id"],
        "stand_in_id": 0,
        "check_id": 0,
        "member_id": 0,
        "device_id": 0,
        "reconciliation_id": 0,
        "token": "none",
        "pk": 0,
        "ending": "csv",
        "provider_id": "sso",
    }
    values |= {"trace_id": proposal["trace_id"], "span_id": rows(company, Span)[0].span_id}
    if "attachment_id" in route:
        with company.scope():
            values["attachment_id"] = attachments.store(company.row(proposal).proposer, "note.txt", b"Cracked.").pk
    if "object_id" in route:
        [model] = [model for model in MODELS if name_of(model) == route.split("/")[2]]
        values["object_id"] = rows(company, model)[0].pk
    if "(?P" in route:
        return reverse(name, kwargs={part: values[part] for part in re.findall(r"<(?:\w+:)?(\w+)>", route)})
    return "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda found: str(values[found[1]]), route)


def answer(browser, method, path):
    response = browser.generic(method, path)
    if response.status_code not in (302, 307):
        return response.status_code
    if response.url.startswith("/admin/login/"):
        return answer(browser, "GET", response.url)
    return LOGIN if response.url.startswith("/accounts/login/") else ON


def browser_of(visitor, acme, new_company):
    if visitor == "outsider":
        return new_company(members=[member("outsider")]).browser("outsider")
    if visitor in ("anonymous", "operator"):
        return Client() if visitor == "anonymous" else operator()
    return acme.browser("lead" if visitor == "supervisor" else visitor)


def test_every_url_has_a_row_and_every_row_a_url():
    assert {key.removeprefix("POST ") for key in TABLE} == ROUTES.keys()


@pytest.mark.parametrize("visitor", VISITORS)
def test_every_url_answers_as_the_table_says_and_changes_nothing(acme, new_company, visitor):
    fill_every_table(acme)
    proposal = call(acme, "propose_refund", refund()["payload"]).output
    browser = browser_of(visitor, acme, new_company)
    events, wrong = rows(acme, AuditEvent), {}
    for key, answers in TABLE.items():
        method, _space, name = key.rpartition(" ")
        got = answer(browser, method or "GET", path_of(name, acme, proposal))
        if got != (expected := answers[VISITORS.index(visitor)]):
            wrong[key] = f"{got}, not {expected}"
    assert not wrong, "\n".join(f"{key}: {fault}" for key, fault in wrong.items())
    assert [each for each in rows(acme, AuditEvent) if each.action != "tenant.exported"] == events


@pytest.mark.parametrize("method", ["get", "head"])
def test_a_get_never_decides_even_with_every_field(acme, method):
    proposal = acme.submit()
    fields = {"version": proposal["version"], "reason": "No", "amount": "1.00", "outcome": "executed"}
    for action in ACTIONS:
        getattr(acme.browser(), method)(f"/t/acme/proposals/{proposal['id']}/{action}", fields)
    assert acme.get(proposal) == proposal
    assert rows(acme, Decision) == []
