"""Reads and submits the admin's forms as a browser does."""

from html.parser import HTMLParser

from django.contrib import admin
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from django_scopes import scopes_disabled

from agents.models import Agent, Callback, Grant, Hosting, ModelPrice
from alerts.models import SlackApp, SlackLink
from approvals.models import AlertChannel, Check, Kind, Lookup, Rule
from tenants.models import AuditEvent, Connection, Member, StandIn, Team, Tenant, Tool, User
from tests.support.documents import PASSWORD

MODELS = sorted(admin.site._registry, key=lambda model: model._meta.label)


def name_of(model):
    return model._meta.model_name


def url(what, page=None):
    """The list of a model or the form of a row, unless `page` names another."""
    is_model = isinstance(what, type)
    name = f"admin:{what._meta.app_label}_{name_of(what)}_{page or ('changelist' if is_model else 'change')}"
    return reverse(name, args=[] if is_model else [what.pk])


def operator():
    browser = Client()
    known = User.objects.filter(email="operator@example.com").first()
    browser.force_login(known or User.objects.create_superuser("operator@example.com", PASSWORD))
    return browser


def rows(company, model, **lookup):
    with scopes_disabled():
        own = {Tenant: {"pk": company.tenant.pk}, User: {}}.get(model, {"tenant": company.tenant})
        return list(model.objects.filter(**own, **lookup).order_by("pk"))


def one(company, model, **lookup):
    [row] = rows(company, model, **lookup)
    return row


def configure_every_table(company):
    with company.scope():
        Team.objects.create(tenant=company.tenant, name=f"{company.slug}-team")
        own, name = {"tenant": company.tenant}, f"{company.slug}-row"
        Rule.objects.create(**own, name=name)
        absent, deputy = Member.objects.all()[:2]
        StandIn.objects.create(**own, absent=absent, deputy=deputy, starts_at=timezone.now(), ends_at=timezone.now())
        crm = Connection.objects.create(**own, name=name, type="mcp", url="http://127.0.0.1:1/", read_tools=["get"])
        kind = Kind.objects.create(**own, name=name, extends="refund", connection=crm, tool="pay")
        Check.objects.create(**own, kind=kind, connection=crm, tool="get", holds="true")
        Lookup.objects.create(**own, kind=kind, connection=crm, tool="get", holds="true")
        Tool.objects.create(**own, connection=crm, name="get", accepted={"inputSchema": {}})
        Grant.objects.create(**own, agent=Agent.objects.first(), connection=crm, tool="note")
        llm = Connection.objects.create(**own, name=f"{name}-llm", type="model", url="http://127.0.0.1:1/")
        Hosting.objects.create(**own, agent=Agent.objects.last(), connection=llm, model_name="small")
        AlertChannel.objects.create(**own, name=name, encrypted_credentials="unreadable")
        app = SlackApp.objects.create(**own, encrypted_credentials="unreadable")
        SlackLink.objects.create(
            **own,
            app=app,
            member=Member.objects.filter(is_admin=False, is_supervisor=True).order_by("name").first(),
            name=name,
        )
        ModelPrice.objects.create(**own, name=name, input=1, output=2)


def fill_every_table(company):
    configure_every_table(company)
    proposal = company.approve(company.submit())
    add_callback(company, proposal)
    return proposal


def add_callback(company, proposal):
    agent_id = company.row(proposal).proposer_id
    Callback(tenant=company.tenant, agent_id=agent_id, proposal_id=proposal["id"], body="{}", due_at=None).save()


def last_event(company):
    event = rows(company, AuditEvent)[-1]
    return event.action, event.text.content


class Inputs(HTMLParser):
    """What a page's forms would send untouched, and the values of their buttons."""

    def __init__(self, response):
        super().__init__()
        self.values, self.buttons, self.open = {}, {}, None
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name = attributes.get("name")
        if tag == "button" and name:
            self.buttons[name] = attributes.get("value", "")
        elif tag in ("select", "textarea"):
            self.open = (tag, name)
        elif tag == "option" and "selected" in attributes:
            self.values.setdefault(self.open[1], []).append(attributes["value"])
        elif tag == "input" and name and "disabled" not in attributes:
            if attributes.get("type") != "checkbox":
                self.values[name] = attributes.get("value") or ""
            elif "checked" in attributes:
                self.values.setdefault(name, []).append(attributes.get("value", "on"))

    def handle_data(self, data):
        if self.open and self.open[0] == "textarea":
            self.values[self.open[1]] = data

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self.open = None


def submit(browser, what, *, press="_save", **typed):
    """Opens the form of a row, or a model's empty one, and sends it. False clears a checkbox."""
    address = url(what, "add") if isinstance(what, type) else url(what)
    page = browser.get(address)
    assert page.status_code == 200
    form = Inputs(page)
    [button] = {name for name in form.buttons if name.endswith(press)}
    fields = {name: value for name, value in (form.values | typed).items() if value is not False}
    return browser.post(address, fields | {button: ""}, follow=True)


def errors(response):
    """A refused form's errors by field. Each must be on the page."""
    if "adminform" not in response.context:
        return {}
    found = {name: " ".join(causes) for name, causes in response.context["adminform"].form.errors.items()}
    assert all(cause.split("'")[0][:25] in response.text for cause in found.values()), found
    return found


def save(browser, what, **typed):
    response = submit(browser, what, **typed)
    assert (response.status_code, errors(response)) == (200, {})
    return response


def send(browser, page, **typed):
    """Sends a form as that page had it, whatever has happened since."""
    fields = {name: value for name, value in (Inputs(page).values | typed).items() if value is not False}
    return browser.post(page.wsgi_request.path, fields, follow=True)
