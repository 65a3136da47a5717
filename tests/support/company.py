"""A tenant in the test database, driven through the API and the pages."""

from datetime import timedelta
from uuid import UUID

from django.test import Client
from django.utils import timezone
from django_scopes import scope

from approvals.models import Proposal
from approvals.workers.execute import attempt, check
from approvals.workers.look_up import look_up
from mehet.tenantfile.applying import apply
from mehet.tenantfile.reading import parse
from tenants.models import User
from tests.support.documents import key_of, refund
from tests.support.snapshots import applied


class Company:
    def __init__(self, document):
        self.document = document
        self.tenant = applied(document)
        self.slug = self.tenant.slug
        self._browsers = {}

    def reconfigure(self, *, prune=False, overwrite=False, **sections):
        self.document = self.document | sections
        self.tenant, self.report = apply(parse(self.document), prune=prune, overwrite=overwrite)
        return self.report.changes

    def scope(self):
        return scope(tenant=self.tenant.pk)

    def api(self, agent="bot"):
        return Client(headers={"Authorization": f"Bearer {key_of(self.slug, agent)}"})

    def post(self, body, *, agent="bot", headers=None):
        return self.api(agent).post("/api/v1/proposals", body, content_type="application/json", headers=headers)

    def submit(self, body=None, **options):
        response = self.post(body or refund(), **options)
        assert response.status_code == 201, response.content
        return response.json()

    def get(self, proposal, agent="bot"):
        response = self.api(agent).get(f"/api/v1/proposals/{proposal['id']}")
        assert response.status_code == 200, response.content
        return response.json()

    def row(self, proposal):
        with self.scope():
            return Proposal.objects.get(pk=proposal["id"])

    def set(self, proposal, **values):
        """Writes columns directly, mostly to move a deadline into the past."""
        with self.scope():
            Proposal.objects.filter(pk=proposal["id"]).update(**values)

    def browser(self, who="lead"):
        if who not in self._browsers:
            self._browsers[who] = Client()
            self._browsers[who].force_login(User.objects.get(email=f"{who}@example.com"))
        return self._browsers[who]

    def page(self, path="", who="lead", **options):
        return self.browser(who).get(f"/t/{self.slug}/{path}", **options)

    def decide(self, action, proposal, who="lead", *, headers=None, **fields):
        """Names the version in `proposal`, as a page that showed it would."""
        url = f"/t/{self.slug}/proposals/{proposal['id']}/{action}"
        return self.browser(who).post(url, {"version": proposal["version"], **fields}, headers=headers)

    def approve(self, proposal, who="lead"):
        response = self.decide("approve", proposal, who)
        assert response.status_code == 302, response.status_code
        return self.get(proposal)

    def work(self, proposal, *, skip_wait=False):
        """What the worker does on one delivery of the task. `skip_wait` ends an undo window or a back-off first."""
        if skip_wait:
            self.set(proposal, run_at=timezone.now() - timedelta(seconds=1))
        self.work_unseen(proposal)
        return self.get(proposal)

    def work_unseen(self, proposal):
        with self.scope():
            attempt(self.tenant.pk, UUID(proposal["id"]))

    def check(self, proposal):
        with self.scope():
            check(self.tenant.pk, UUID(proposal["id"]))
        return self.get(proposal)

    def look_up(self, proposal):
        """What the worker does when the next lookup, if there is one, falls due."""
        if self.row(proposal).look_at:
            self.set(proposal, look_at=timezone.now() - timedelta(seconds=1))
        with self.scope():
            look_up(self.tenant.pk, UUID(proposal["id"]))
        return self.get(proposal)

    def carry_out(self, body=None):
        return self.work(self.approve(self.submit(body)))
