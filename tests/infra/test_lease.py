from datetime import timedelta

from django.utils import timezone

from infra.jobs.lease import Lease, back_off, due
from tenants.models import Mail

MINUTE = timedelta(minutes=1)


def test_one_of_two_workers_that_read_a_due_job_gets_it(db):
    Mail.objects.create()
    leases = [Lease(due(Mail.objects.all()).get()) for _ in range(2)]
    assert [lease.take(MINUTE) for lease in leases] == [True, False]
    assert not due(Mail.objects.all()).exists()


def test_a_worker_whose_job_was_taken_over_writes_nothing(db):
    stalled = Lease(Mail.objects.create())
    assert stalled.take(-MINUTE)
    successor = Lease(due(Mail.objects.all()).get())
    assert successor.take(MINUTE, attempts=2)
    assert not stalled.update(attempts=9, due_at=timezone.now())
    assert Mail.objects.get().attempts == 2


def test_the_delays_run_out():
    assert [back_off([1, 60], attempts) for attempts in range(3)] == [timedelta(seconds=1), MINUTE, None]
