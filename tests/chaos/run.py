"""One run against one deployment: traffic and faults, then quiet, then the verdict."""

# ruff: noqa: T201  # Printing is its job.

import random
import time
import traceback
from collections import Counter

from tests.chaos import faults, judge, thoroughness
from tests.chaos.clients import Clients
from tests.chaos.deployment import UNDO_SECONDS, Deployment
from tests.chaos.traffic import Traffic
from tests.support.live import until

TRAFFIC_SECONDS = 300  # For each 2,000 proposals of the run.
# A lease, and the back-off of an action that has met several faults in a row.
SETTLING_SECONDS = 120


def _counts(counter):
    return ", ".join(f"{name} {count}" for name, count in sorted(counter.items())) or "none"


class Run:
    def __init__(self, folder, seed, proposals, *, scaled, short, sabotage):
        self.name = "scaled out" if scaled else "embedded"
        self.seed, self.proposals = seed, proposals
        folder = folder / self.name.replace(" ", "-")
        folder.mkdir()
        folder.chmod(0o711)  # PostgreSQL's own user has to pass through.
        self.deployment = Deployment(folder, seed, scaled=scaled, sabotage=sabotage)
        each_once, extra = (faults.SCALED, faults.SCALED_EXTRA) if scaled else (faults.EMBEDDED, faults.EMBEDDED_EXTRA)
        dice = random.Random(f"{seed} {self.name}")
        names = [*each_once, *(() if short else extra)]
        dice.shuffle(names)
        # Each fault has an equal share of the proposals, and strikes early in it.
        self.schedule = [(name, dice.uniform(0.1, 0.5)) for name in names]
        self.struck = dict.fromkeys(names, 0)
        self.breaches, self.lines, self.began = [], [], time.monotonic()

    def _say(self, text):
        print(f"{time.monotonic() - self.began:5.0f} s  {self.name}: {text}", flush=True)

    def perform(self):
        try:
            self._perform()
        except Exception:
            self.breaches.append(f"The run broke off.\n{traceback.format_exc()}")

    def _perform(self):
        self.deployment.start()
        clients = Clients(list(self.deployment.urls.values()))
        traffic = Traffic(clients, self.seed, self.breaches)
        strikes = faults.Faults(self.deployment, clients, random.Random(f"{self.seed} faults"), self.breaches)
        patience = TRAFFIC_SECONDS * max(self.proposals / 2000, 1)
        for place, (name, offset) in enumerate(self.schedule):
            traffic.allow(self.proposals * (place + 1) // len(self.schedule))
            due = int(self.proposals * (place + offset) / len(self.schedule))
            until(lambda due=due: traffic.started >= due, patience)
            self._say(f"{name.replace('_', ' ')}, at proposal {traffic.started}")
            self.struck[name] += getattr(strikes, name)()
        until(lambda: traffic.finished == self.proposals, patience)
        self._say("settling")
        self._settle(clients)
        self._say("restore a backup")  # It comes last, since a restore forgets what was acknowledged after the backup.
        self.struck["restore_a_backup"] = int(strikes.restore_a_backup())
        proposals = [proposal for tenant in UNDO_SECONDS for proposal in clients.proposals(tenant)]
        self.breaches += [f"{p.name} died by itself" for p in self.deployment.processes if not p.is_running]
        self.deployment.stop()  # Before the ledgers are read, so that nothing is paid behind the judge's back.
        effects = [effect for target in self.deployment.targets.values() for effect in target.ledger]
        self.breaches += judge.breaches(clients.cases, proposals, effects)
        self._conclude(clients, strikes, proposals, effects)

    def _settle(self, clients):
        deadline = time.monotonic() + SETTLING_SECONDS
        for state in ("approved", "executing"):
            for tenant in UNDO_SECONDS:
                while any(clients.proposals(tenant, state=state)) and time.monotonic() < deadline:
                    time.sleep(0.5)

    def _conclude(self, clients, strikes, proposals, effects):
        clicks = [click for case in clients.cases for click in case.clicks]
        behaviours = sum((target.behaviours for target in self.deployment.targets.values()), Counter())
        unknown = Counter(p["error"]["code"] for p in proposals if p["state"] == "unknown")
        self.breaches += thoroughness.gaps(self.proposals, self.struck, behaviours, clients.cases, effects)
        self.lines = [
            f"{self.proposals} proposals and {len(clients.cases) - self.proposals} twins and probes, "
            f"{len(effects)} effects, {time.monotonic() - self.began:.0f} s",
            f"faults: {_counts(self.struck).replace('_', ' ')}",
            f"targets: {_counts(behaviours)}",
            f"acknowledged: {_counts(Counter(c.action for c in clicks if c.acknowledged))}",
            f"too late: {_counts(Counter(c.action for c in clicks if not c.acknowledged))}",
            f"sent again after: {_counts(clients.resent)}",
            f"states: {_counts(Counter(p['state'] for p in proposals))}",
            f"unknown because: {_counts(unknown)}",
            *(f"{name}: {max(all_):.2f} s (slowest of {len(all_)})" for name, all_ in sorted(strikes.seconds.items())),
        ]
