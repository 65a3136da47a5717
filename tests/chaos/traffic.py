"""What happens to each proposal, by the seed: who decides it, and against whom they race."""

import random
import threading
import time
from functools import partial

from tests.chaos.deployment import KINDS, SUPERVISORS, UNDO_SECONDS

LANES = 6
STORIES = {
    ("approve",): 50,
    ("approve", "approve"): 14,
    ("approve", "reject"): 10,
    ("approve", "edit"): 10,
    ("edit", "edit"): 5,
    ("edit",): 4,
    ("reject",): 4,
    (): 3,
}
UNDONE, SUBMITTED_TWICE = 0.12, 0.05
TWINS_EVERY = 15


class Traffic:
    """Proposals start only as they are allowed, so that each fault meets some, however fast the machine."""

    def __init__(self, clients, seed, breaches):
        self.clients, self.seed, self.breaches = clients, seed, breaches
        self.allowed = self.started = self.finished = 0
        self.permits, self.lock = threading.Semaphore(0), threading.Lock()
        for _ in range(LANES):
            self._spawn(self._lane)

    def allow(self, total):
        if total > self.allowed:
            self.permits.release(total - self.allowed)
            self.allowed = total

    def _guarded(self, job):
        try:
            job()
        except Exception as error:
            self.breaches.append(f"A client was failed: {error!r}")

    def _spawn(self, job):
        thread = threading.Thread(target=self._guarded, args=[job], daemon=True)
        thread.start()
        return thread

    def _race(self, jobs):
        for thread in [self._spawn(job) for job in jobs]:
            thread.join()

    def _lane(self):
        while self.permits.acquire():
            with self.lock:
                number, self.started = self.started, self.started + 1
            self._guarded(partial(self._story, number))
            with self.lock:
                self.finished += 1

    def _story(self, number):
        dice = random.Random(f"{self.seed} story {number}")
        tenant, kind = dice.choice(list(UNDO_SECONDS)), dice.choice(KINDS)
        case = self.clients.case(tenant, kind, f"order-{number}", f"{dice.randrange(500, 900)}.{number % 100:02}")
        if number % TWINS_EVERY == 0:
            self._twins(case, dice)
            return
        rival = self._spawn(partial(self.clients.submit, case)) if dice.random() < SUBMITTED_TWICE else None
        self._decide(case, self.clients.submit(case), dice, ceiling=400)
        if dice.random() < UNDONE:
            # Around the end of the window, where the undo and the worker compete for the row.
            time.sleep(UNDO_SECONDS[tenant] * dice.uniform(0, 1.4))
            self.clients.click(case, self.clients.read(case), dice.choice(SUPERVISORS), "undo")
            self._decide(case, self.clients.read(case), dice, ceiling=200)
        if rival:
            rival.join()

    def _twins(self, case, dice):
        """The newer is approved first, or both at once. Whoever is refused looks again, and approves that."""
        twin = self.clients.case(case.tenant, dice.choice(KINDS), f"#{case.order.upper()}")
        twin.twin = case

        def approve(each, seen, name):
            if not self.clients.click(each, seen, name, "approve").acknowledged:
                self.clients.click(each, self.clients.read(each), name, "approve")

        older, newer = (
            partial(approve, each, self.clients.submit(each), name)
            for each, name in zip((case, twin), SUPERVISORS, strict=True)
        )
        for jobs in [[newer], [older]] if dice.random() < 0.5 else [[newer, older]]:
            self._race(jobs)

    def _decide(self, case, seen, dice, *, ceiling):
        [actions] = dice.choices(list(STORIES), list(STORIES.values()))
        # No two edits name the same amount, so the ledger shows whose terms were carried out.
        amounts = dice.sample(range(ceiling - 100, ceiling), len(actions))
        jobs = []
        for name, action, amount in zip(dice.sample(SUPERVISORS, len(actions)), actions, amounts, strict=True):
            fields = {"edit": {"amount": f"{amount}.00"}, "reject": {"reason": "Not owed"}}.get(action, {})
            jobs.append(partial(self.clients.click, case, seen, name, action, **fields))
        dice.shuffle(jobs)
        self._race(jobs)
