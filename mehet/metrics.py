"""/metrics, for Prometheus. The figures come from the database, so any one web process has them all."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django_scopes import scope
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest

from approvals.models import Proposal, State
from infra.http import Handler
from tenants import heartbeat
from tenants.models import Tenant


def _measured() -> CollectorRegistry:
    registry, now = CollectorRegistry(), timezone.now()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"mehet_{name}", meaning, labels, registry=registry)

    depth = gauge("pending_proposals", "Proposals in the queue.", "tenant")
    oldest = gauge("oldest_wait_seconds", "The age of the oldest pending proposal.", "tenant")
    attention = gauge("proposals_needing_attention", "Failed, unknown or late actions.", "tenant")
    due = gauge("actions_due", "Approved actions whose time has come.", "tenant")
    outcomes = gauge("proposals_last_day", "The proposals of the last 24 hours, by their state now.", "tenant", "state")
    for tenant in Tenant.objects.all():
        with scope(tenant=tenant.pk):
            pending = Proposal.objects.filter(state=State.PENDING).aggregate(count=Count("pk"), since=Min("created_at"))
            depth.labels(tenant.slug).set(pending["count"])
            oldest.labels(tenant.slug).set((now - (pending["since"] or now)).total_seconds())
            attention.labels(tenant.slug).set(Proposal.objects.filter(needs_attention=True).count())
            due.labels(tenant.slug).set(Proposal.objects.filter(run_at__lte=now).count())
            recent = Proposal.objects.filter(created_at__gte=now - timedelta(days=1))
            counts = dict(recent.values_list("state").annotate(Count("pk")))
            for state in State.values:
                outcomes.labels(tenant.slug, state).set(counts.get(state, 0))
    gauge("worker_alive", "1 if a worker has taken a task in the last 30 seconds.").set(heartbeat.is_alive())
    return registry


def metrics_middleware(get_response: Handler) -> Handler:
    """Answers ahead of the host check, because Prometheus calls by IP address."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path == "/metrics" and settings.METRICS_TOKEN:
            if constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"):
                return HttpResponse(generate_latest(_measured()), content_type=CONTENT_TYPE_LATEST)
            return HttpResponse("Send MEHET_METRICS_TOKEN as a bearer token.\n", status=401, content_type="text/plain")
        return get_response(request)

    return middleware
