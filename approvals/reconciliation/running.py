"""Runs a reconciliation: in a worker for the pages, and in the caller's own process for the command."""

from datetime import date, timedelta
from time import monotonic, sleep

from django.db import IntegrityError, transaction
from django.utils import timezone

from approvals.models import Reconciliation
from approvals.reconciliation import comparing
from approvals.reconciliation.reading import Reading
from approvals.reconciliation.records import Period
from approvals.reconciliation.report import Gap, Report
from approvals.tenant_config import current_config
from connectors.network.client import LONGEST_TIMEOUT
from formats.messages import Message
from infra.jobs.enqueue import enqueue
from infra.jobs.lease import Lease, due
from tenants.audit import audit_log
from tenants.models import Member, Tenant

RECONCILE = "approvals.reconcile"
TURN_SECONDS = 5  # A worker then stores its progress, so that a long period never keeps it from stopping.
LEASE = timedelta(seconds=TURN_SECONDS + LONGEST_TIMEOUT + 60)
MOST_ATTEMPTS = 3
KEPT = 24  # Older reports are deleted. The audit trail keeps their counts.


class AnotherIsRunning(Exception):
    def __init__(self, running: Reconciliation) -> None:
        self.running = running


def start(tenant: Tenant, first_day: date, last_day: date, *, member: Member | None, by: str) -> Reconciliation:
    """Leaves it to a worker. A second click gets the one that the first has started."""
    try:
        with transaction.atomic():
            job = Reconciliation.objects.create(
                tenant=tenant, first_day=first_day, last_day=last_day, member=member, by=by, due_at=timezone.now()
            )
    except IntegrityError:
        if (running := Reconciliation.objects.exclude(due_at=None).first()) is None:  # It has just ended.
            return start(tenant, first_day, last_day, member=member, by=by)
        if (running.first_day, running.last_day) != (first_day, last_day):
            raise AnotherIsRunning(running) from None
        return running
    enqueue(RECONCILE, tenant.pk, job.pk, queue="background")
    return job


def dispatch_due() -> None:
    for tenant_id, job_id in due(Reconciliation.of_all_tenants()).values_list("tenant", "pk")[:8]:
        enqueue(RECONCILE, tenant_id, job_id, queue="background")


def take_turn(tenant_id: int, job_id: int) -> None:
    if (job := due(Reconciliation.objects.filter(pk=job_id)).first()) is None:
        return
    lease, config = Lease(job), current_config(tenant_id)
    if not lease.take(LEASE, attempts=job.attempts + 1):
        return
    if job.attempts >= MOST_ATTEMPTS:  # It would otherwise keep the tenant from starting another, for ever.
        cause = Message("The comparison was interrupted again and again. Start it afresh.")
        _store(job, Report(gaps=[Gap(connection="Mehet", cause=cause)]), lease)
        return
    reading = Reading.model_validate(job.reading) if job.reading else _first_reading(job)
    ends_at = monotonic() + TURN_SECONDS
    while (pause := reading.step(config)) is not None:
        if pause or monotonic() >= ends_at:
            due_at = timezone.now() + timedelta(seconds=pause)
            lease.update(reading=reading.model_dump(mode="json"), due_at=due_at, attempts=0)
            return
    _store(job, _report_of(job, reading), lease)


def run_now(tenant: Tenant, first_day: date, last_day: date, *, by: str) -> Report:
    job = Reconciliation(tenant=tenant, first_day=first_day, last_day=last_day, by=by)
    reading = _first_reading(job)
    while (pause := reading.step(current_config(tenant.pk))) is not None:
        sleep(pause)
    _store(job, report := _report_of(job, reading))
    return report


def _first_reading(job: Reconciliation) -> Reading:
    config = current_config(job.tenant_id)
    return Reading.start(config, Period.of(config.tenant, job.first_day, job.last_day))


def _report_of(job: Reconciliation, reading: Reading) -> Report:
    settled = comparing.settle_held(reading, current_config(job.tenant_id))
    return comparing.compare(reading).model_copy(update={"settled": settled})


def _store(job: Reconciliation, report: Report, lease: Lease[Reconciliation] | None = None) -> None:
    job.report = report.model_dump(mode="json")
    with transaction.atomic():
        if lease is None:
            job.save()
        elif not lease.update(report=job.report, reading=None, due_at=None):
            return
        data = {
            "first_day": job.first_day.isoformat(),
            "last_day": job.last_day.isoformat(),
            "matched": report.matched,
            "differences": len(report.differences),
            "is_whole": not report.gaps,
        }
        audit_log.record(
            job.tenant, "reconciled", tenant_id=job.tenant_id, actor=job.member, data=data, text={"by": job.by}
        )
        old = Reconciliation.objects.filter(due_at=None).order_by("-pk").values_list("pk", flat=True)[KEPT:]
        Reconciliation.objects.filter(pk__in=list(old)).delete()
