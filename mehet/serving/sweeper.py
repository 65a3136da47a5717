"""Finds what is due in the database. Any number of sweepers may run at once."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from django.contrib.sessions.backends.db import SessionStore
from django.db import close_old_connections

from agents import callbacks
from agents.gateway import sessions
from agents.hosted import states as runs
from alerts import schedule as alerts
from approvals import attachments
from approvals.reconciliation import running as reconciliations
from approvals.workers import daily_limits
from approvals.workers import sweep as approvals
from infra import logs
from infra.db.errors import DATABASE_DOWN
from mehet import checkpoints
from mehet.privacy import retention
from mehet.restore import hold
from slack_app import sender, sockets
from tenants import heartbeat, mail
from tenants.audit import sealing
from tenants.configuration import ChangeWatcher, follow_stand_ins

logger = logging.getLogger(__name__)

INTERVAL_SECONDS = 0.5
UPLOADS_INTERVAL_SECONDS = 60


@dataclass
class Every:
    """A step that most sweeps skip."""

    seconds: float
    step: Callable[[], None]
    due_at: float = 0

    def __call__(self) -> None:
        if time.monotonic() >= self.due_at:
            self.step()
            self.due_at = time.monotonic() + self.seconds


class Sweeper:
    def __init__(self) -> None:
        self.sockets = sockets.Sockets()
        self.steps: list[Callable[[], None]] = [
            hold.hold_if_restored,
            Every(heartbeat.INTERVAL_SECONDS, heartbeat.dispatch),
            follow_stand_ins,
            ChangeWatcher().announce,
            Every(daily_limits.INTERVAL_SECONDS, daily_limits.follow),
            *approvals.STEPS,
            reconciliations.dispatch_due,
            callbacks.dispatch_due,
            runs.dispatch_due,
            sealing.dispatch_due,
            alerts.note_news,
            alerts.dispatch_due,
            sender.dispatch_due,
            Every(sockets.INTERVAL_SECONDS, self.sockets.follow),
            mail.dispatch_due,
            Every(retention.INTERVAL_SECONDS, retention.dispatch),
            Every(retention.INTERVAL_SECONDS, SessionStore.clear_expired),
            Every(UPLOADS_INTERVAL_SECONDS, attachments.delete_unused),
            Every(sessions.INTERVAL_SECONDS, sessions.close_idle),
            checkpoints.checkpoint_if_due,
        ]

    def sweep(self) -> None:
        for step in self.steps:
            logs.forget()
            try:
                step()
            except DATABASE_DOWN as error:
                logger.warning("The sweep could not use the database: %s", error)
                return
            except Exception:
                logger.exception("A step of the sweep failed")

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(INTERVAL_SECONDS):
            self.sweep()
            close_old_connections()
        self.sockets.close()
