"""The faults, and what must hold while each lasts. Each makes the deployment whole again, and says if it struck."""

import itertools
import json
import statistics
import time
from collections import defaultdict
from contextlib import ExitStack

from tests.chaos.deployment import IDEMPOTENT, PLAIN, SUPERVISORS
from tests.chaos.targets import PROBE, TIMEOUT_SECONDS
from tests.support.live import until

LEASE_SECONDS = TIMEOUT_SECONDS + 10
ANSWER_SECONDS = 1
RECOVERY_SECONDS = 30
LOCK_SECONDS = 20
REFUSAL_SECONDS = 15
RETURN_SECONDS = 8
LONG_OUTAGE_SECONDS = 18
CATCH_SECONDS = 3
VOIDING_SECONDS = 240  # For the few thousand that a run of 20,000 leaves open.
QUIET_SECONDS = 2  # Several sweeps, in which something that must not be paid would be.
# The lease, and the back-off of an action that was in trouble before.
TAKEOVER_SECONDS = LEASE_SECONDS + 60

SCALED = (
    "kill_web",
    "kill_worker",
    "freeze_worker",
    "stop_redis",
    "freeze_redis",
    "empty_redis",
    "restart_postgres",
    "change_the_rules",
)
SCALED_EXTRA = (
    "freeze_worker_holding_locks",
    "kill_web",
    "kill_worker",
    "kill_worker_at_random",
    "restart_postgres_slowly",
)
EMBEDDED = ("kill_worker", "freeze_worker", "change_the_rules")
EMBEDDED_EXTRA = ("kill_worker", "kill_worker_at_random", "kill_worker_at_random")

HOLDING_LOCKS = """
    SELECT application_name, pid, backend_xid::text FROM pg_stat_activity
    WHERE state = 'idle in transaction' AND backend_xid IS NOT NULL AND application_name LIKE 'worker-%'
"""


class Faults:
    def __init__(self, deployment, clients, dice, breaches):
        self.deployment, self.clients, self.dice, self.breaches = deployment, clients, dice, breaches
        self.numbers, self.seconds = itertools.count(), defaultdict(list)

    def _note(self, figure, seconds, limit):
        self.seconds[figure].append(seconds)
        if seconds > limit:
            self.breaches.append(f"{figure}: {seconds:.2f} s, over the limit of {limit:.2f} s")

    def _time_until(self, figure, condition, limit):
        started = time.monotonic()
        while not condition() and time.monotonic() - started <= limit:
            time.sleep(0.1)
        self._note(figure, time.monotonic() - started, limit)

    def _case(self, kind=IDEMPOTENT):
        return self.clients.case("prompt", kind, f"{PROBE}-{next(self.numbers)}")

    def _probe(self, kind=IDEMPOTENT):
        """Submits and approves one more proposal. Returns it, and the slower of the two answers."""
        case, started = self._case(kind), time.monotonic()
        seen, submitted = self.clients.submit(case), time.monotonic()
        self.clients.click(case, seen, SUPERVISORS[0], "approve")
        return case, max(submitted - started, time.monotonic() - submitted)

    def _await_actions(self, figure, cases):
        def are_executed():
            return all(self.clients.read(case)["state"] == "executed" for case in cases)

        self._time_until(figure, are_executed, RECOVERY_SECONDS)

    def _freeze_a_caller(self):
        """A worker whose target has paid and not yet said so, and the orders that it holds. None if it got away."""
        for kind in self.dice.sample([IDEMPOTENT, PLAIN], 2):
            self._probe(kind)
        ends_at = time.monotonic() + CATCH_SECONDS
        while time.monotonic() < ends_at:
            callers = {
                port: order for t in self.deployment.targets.values() for port, order in t.callers.copy().items()
            }
            for worker in self.deployment.workers:
                if callers.keys() & worker.local_ports():
                    worker.freeze()
                    if ports := callers.keys() & worker.local_ports():
                        return worker, {callers[port] for port in ports}
                    worker.thaw()
            time.sleep(0.02)
        return None

    def _worker_frozen_in_a_call(self):
        """The worst moment to lose it."""
        with ExitStack() as stack:
            for target in self.deployment.targets.values():
                stack.enter_context(target.withholding_replies())
            worker, orders = until(self._freeze_a_caller, RECOVERY_SECONDS)
        return worker, [case for case in self.clients.cases if case.order in orders]

    def kill_web(self):
        web, unanswered = self.dice.choice(self.deployment.webs), self.clients.resent["no answer"]
        web.crash()
        for _ in range(3):  # Clients take the web processes in turn, so one of them meets the dead one.
            self._probe()
        self.deployment.revive(web)
        return self.clients.resent["no answer"] > unanswered

    def kill_worker(self):
        worker, held = self._worker_frozen_in_a_call()
        worker.crash()
        self.deployment.revive(worker)
        return bool(held)

    def kill_worker_at_random(self):
        worker = self.dice.choice(self.deployment.workers)
        worker.crash()
        self.deployment.revive(worker)
        return True

    def freeze_worker(self):
        worker, held = self._worker_frozen_in_a_call()

        def are_taken_over():
            return all(self.clients.read(case)["state"] != "executing" for case in held)

        if self.deployment.scaled:
            self._time_until("a frozen worker's actions are taken over", are_taken_over, TAKEOVER_SECONDS)
        else:  # There is nobody else to take over, or to ask.
            time.sleep(LEASE_SECONDS + 1.5)
        worker.thaw()
        return bool(held)

    def freeze_worker_holding_locks(self):
        """Whoever needs those rows waits, the other workers' sweepers included, so the locks must not last."""
        workers = {worker.name: worker for worker in self.deployment.workers}
        with self.deployment.postgres.connect() as database:

            def holders():
                return database.execute(HOLDING_LOCKS).fetchall()

            def catch():
                self._probe()
                for _ in range(300):
                    for row in holders():
                        workers[row[0]].freeze()
                        time.sleep(0.1)  # Its commit may be on the way.
                        if row in holders():
                            return row
                        workers[row[0]].thaw()
                return None

            row = until(catch, 60)
            self._time_until("a frozen worker's locks are freed", lambda: row not in holders(), LOCK_SECONDS)
        workers[row[0]].thaw()
        return True

    def _without_redis(self, how, begin, end):
        # What the same requests took a moment ago is the allowance for a busy machine.
        usual = max(self._probe()[1] for _ in range(3))
        begin()
        cases, times, ends_at = [], [], time.monotonic() + self.dice.uniform(3, 5)
        while len(cases) < 5 or time.monotonic() < ends_at:
            case, seconds = self._probe()
            cases.append(case)
            times.append(seconds)
            time.sleep(0.3)
        was_down = not self.deployment.redis.answers()
        end()
        self._note(f"median answer with Redis {how}", statistics.median(times), ANSWER_SECONDS)
        self._note(f"slowest answer with Redis {how}", max(times), ANSWER_SECONDS + 2 * usual)
        self._await_actions(f"actions follow after Redis was {how}", cases)
        return was_down

    def stop_redis(self):
        return self._without_redis("stopped", self.deployment.redis.process.crash, self.deployment.redis.start)

    def freeze_redis(self):
        return self._without_redis("frozen", self.deployment.redis.process.freeze, self.deployment.redis.process.thaw)

    def empty_redis(self):
        # With the workers frozen, there are messages to lose.
        for worker in self.deployment.workers:
            worker.freeze()
        cases = [self._probe()[0] for _ in range(5)]
        lost = until(self.deployment.redis.messages)
        self.deployment.redis.client.flushall()
        for worker in self.deployment.workers:
            worker.thaw()
        self._await_actions("actions follow after Redis was emptied", cases)
        return lost > 0

    def restart_postgres(self, outage=0):
        urls, case = list(self.deployment.urls.values()), self._case()
        worker, held = self._worker_frozen_in_a_call()
        self.deployment.postgres.process.crash()
        worker.thaw()  # It now has an outcome, and nowhere to record it.
        started = time.monotonic()
        status = self.clients.submit_once(case, self.dice.choice(urls)).status_code
        self._note("503 with the database down", time.monotonic() - started, REFUSAL_SECONDS)
        if status != 503:
            self.breaches.append(f"With the database down, the API answered {status}.")
        time.sleep(max(0, started + outage - time.monotonic()))
        self.deployment.postgres.start()

        def all_answer():
            return all(self.clients.submit_once(case, url).is_success for url in urls)

        self._time_until("the API recovers with the database", all_answer, RETURN_SECONDS)
        self._await_actions("actions follow after the database is back", [self._probe()[0]])
        return bool(held)

    def restart_postgres_slowly(self):
        """Leases lapse meanwhile, and whatever backs off has had time to fall asleep."""
        return self.restart_postgres(outage=LONG_OUTAGE_SECONDS)

    def change_the_rules(self):
        """A rule for two people goes while proposals have one approval, and another is about to get its first."""
        cases = [self._case(kind) for kind in (IDEMPOTENT, PLAIN, PLAIN)]
        when = f"payload.order_id in {json.dumps([case.order for case in cases])}"
        self.deployment.apply("prompt", [{"name": "Two", "when": when, "require": {"approvals": 2}}])
        seen = [self.clients.submit(case) for case in cases]
        for case, card in zip(cases[:2], seen, strict=False):
            self.clients.click(case, card, SUPERVISORS[0], "approve")
        self.deployment.apply("prompt")
        self.clients.click(cases[2], seen[2], SUPERVISORS[0], "approve")
        time.sleep(QUIET_SECONDS)
        for case in cases:
            self.clients.click(case, self.clients.read(case), SUPERVISORS[0], "approve")
        self._await_actions("actions follow a fresh approval", cases)
        return all(card["approvals_needed"] == 2 for card in seen)

    def restore_a_backup(self):
        """It holds one that is pending and one that is approved, and both are paid before it is restored."""
        first, follower = self._case(PLAIN), self._case(PLAIN)
        card = self.clients.submit(first)
        follower.after = card["id"]
        self.clients.click(follower, self.clients.submit(follower), SUPERVISORS[0], "approve")
        self.deployment.back_up()
        first.backed_up_at = follower.backed_up_at = time.monotonic()
        self.clients.click(first, card, SUPERVISORS[0], "approve")
        self._await_actions("actions follow after the backup", [first, follower])
        self.deployment.restore()
        for case in (first, follower):
            self.clients.click(case, self.clients.read(case), SUPERVISORS[1], "approve")
        time.sleep(QUIET_SECONDS)

        def are_open():
            return all(self.clients.read(case)["state"] == "pending" for case in (first, follower))

        # All are on hold at once, but the sweep voids their approvals one by one, and these are the last.
        self._time_until("what is on hold has lost its approvals", are_open, VOIDING_SECONDS)
        was_open = are_open()
        paid = {effect.proposal_id for effect in self.deployment.targets[PLAIN].ledger}
        self.clients.release("prompt", carried_out=paid & (first.ids | follower.ids))
        return was_open
