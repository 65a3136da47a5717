"""The same requests against a thousand proposals and against a million, of which one in twenty is pending."""

import itertools
import statistics
from collections.abc import Callable

from benchmarks.table.load import ROUNDS, Receiver, seconds
from benchmarks.table.subject import Row, Subject, running

SIZES, MOST, PER_ROUND = (1000, 1_000_000), 1.5, 15
SWEEP = """
import statistics, timeit
from mehet.serving.sweeper import Sweeper
print(statistics.median(timeit.repeat(Sweeper().sweep, number=1, repeat=100)))
"""


def _fill(subject: Subject, size: int) -> None:
    """Copies of a real proposal, each with an audit event. A customer has five."""
    subject.cycle()
    subject.settle()
    state = "CASE WHEN n % 20 = 0 THEN 'pending' ELSE 'executed' END"
    own = {
        "id": "(lpad(to_hex(n), 12, '0') || substr(md5(n::text), 13))::uuid",
        "state": state,
        "subject": "'O-' || n",
        "customer": "'C-' || n / 5",
        "subject_key": "'o-' || n",
        "customer_key": "'c-' || n / 5",
        "reference": "CASE WHEN n % 20 = 0 THEN '' ELSE 'R-' || n END",
        "repeat_digest": "md5(n::text)",
        "created_at": f"now() - ({size} - n) * interval '2 s'",
        "due_at": "now() + interval '1 day' + n * interval '1 ms'",
        "expires_at": "now() + interval '2 days'",
        "settled_at": "CASE WHEN n % 20 <> 0 THEN now() END",
        "run_at": "NULL",
        "lease": "NULL",
    }
    listed = subject.sql("SELECT column_name FROM information_schema.columns WHERE table_name = 'approvals_proposal'")
    values = {f'"{name}"': own.get(name, f'"{name}"') for (name,) in listed}
    subject.sql(
        f"INSERT INTO approvals_proposal ({', '.join(values)}) SELECT {', '.join(values.values())} "
        f"FROM approvals_proposal, generate_series(1, {size - 1}) n"
    )
    subject.sql(
        "INSERT INTO tenants_auditevent (tenant_id, at, action, object_type, object_id, data, mac) "
        """SELECT tenant_id, created_at, 'proposal.submitted', 'proposal', id, '{"state": "pending"}', '' """
        "FROM approvals_proposal; "
        "UPDATE tenants_sealingprogress SET last_event_id = (SELECT max(id) FROM tenants_auditevent)"
    )
    subject.sql("VACUUM ANALYZE")
    subject.sql("CHECKPOINT")


def _requests(subject: Subject) -> dict[str, Callable[[], object]]:
    [(card,)], numbers = (
        subject.sql("SELECT id FROM approvals_proposal WHERE tenant_id = 1 AND subject = 'O-500'"),
        itertools.count(1),
    )
    return {
        "Queue": lambda: subject.lead("/t/bench/"),
        "Card": lambda: subject.lead(f"/t/bench/proposals/{card}/"),
        "Search by id": lambda: subject.lead(f"/t/bench/history/?q=O-{next(numbers)}"),
        "Submit with totals": lambda: subject.submit(f"C-{next(numbers) % 200}"),
    }


def measure(receiver: Receiver) -> list[Row]:
    with running(receiver) as small, running(receiver) as large:
        subjects = (small, large)
        for subject, size in zip(subjects, SIZES, strict=True):
            _fill(subject, size)
        requests, times = [_requests(subject) for subject in subjects], {}
        for name in requests[0]:
            _warm_up, *rounds = [
                [statistics.median(seconds(own[name]) for _ in range(PER_ROUND)) for own in requests]
                for _ in range(1 + ROUNDS)
            ]
            times[name] = [statistics.median(each) for each in zip(*rounds, strict=True)]
        times["One sweep"] = [float(subject.live.command("shell", "-v0", "-c", SWEEP).stdout) for subject in subjects]
    return [
        Row(
            f"{name}, at a million",
            f"{large * 1000:.1f} ms; at a thousand {small * 1000:.1f} ms",
            f"{MOST} × at most",
            large <= MOST * small,
        )
        for name, (small, large) in times.items()
    ]
