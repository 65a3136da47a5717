"""Finds what is due in the database. Any number of sweepers may run at once."""

# ruff: noqa: S608  # Its SQL is put together from constants alone.

import logging
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from django.contrib.sessions.backends.db import SessionStore
from django.db import close_old_connections
from django.utils import timezone

from agents import callbacks
from agents.gateway import sessions
from agents.hosted import states as runs
from alerts import schedule as alerts
from approvals import attachments
from approvals.reconciliation import running as reconciliations
from approvals.workers import limits
from approvals.workers import sweep as approvals
from infra import logs
from infra.db import sql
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

PROPOSALS = "approvals_proposal WHERE"
OUTDATED = f"{PROPOSALS} tenant_id = tenants_tenant.id AND config_version < assessment_version"
SEALED_UP_TO = "COALESCE((SELECT MAX(last_event_id) FROM tenants_sealingprogress), 0)"
NOTED_UP_TO = "COALESCE((SELECT noted FROM approvals_alertprogress WHERE tenant_id = tenants_tenant.id), 0)"


@dataclass
class Step:
    """It runs only if one of `rows` exists, where it has any. Each is the SQL after FROM, and may find too much."""

    run: Callable[[], None]
    rows: Sequence[str] = ()
    every: float = 0  # Seconds.
    due_at: float = 0

    @property
    def condition(self) -> str:
        return " OR ".join(f"EXISTS (SELECT 1 FROM {rows})" for rows in self.rows) or "TRUE"


def _tenant_with(rows: str) -> str:
    # Asked row by row, since a join could be planned as a scan of every tenant's rows.
    return f"tenants_tenant WHERE (SELECT 1 FROM {rows} LIMIT 1) = 1"


def _steps(slack_sockets: sockets.Sockets) -> list[Step]:
    return [
        Step(hold.hold_if_restored),
        Step(heartbeat.dispatch, every=heartbeat.INTERVAL_SECONDS),
        Step(follow_stand_ins, ["tenants_standin WHERE (starts_at <= :now AND ends_at > :now) <> was_in_force"]),
        Step(ChangeWatcher().announce),
        Step(limits.follow_daily, ["tenants_member WHERE daily_limits <> '{}'"], limits.DAILY_INTERVAL_SECONDS),
        Step(limits.follow_subjects, every=limits.SUBJECT_INTERVAL_SECONDS),
        Step(approvals.lapse_leases, [f"{PROPOSALS} run_at <= :now AND lease IS NOT NULL"]),
        Step(approvals.dispatch_due_actions, [f"{PROPOSALS} run_at <= :now AND lease IS NULL"]),
        Step(approvals.dispatch_due_checks, [f"{PROPOSALS} check_at <= :now"]),
        Step(approvals.dispatch_due_lookups, [f"{PROPOSALS} look_at <= :now"]),
        Step(approvals.expire_undecided, [f"{PROPOSALS} state = 'pending' AND expires_at <= :now"]),
        Step(approvals.escalate_overdue, [f"{PROPOSALS} NOT is_escalated AND state = 'pending' AND due_at <= :now"]),
        Step(
            approvals.follow_configuration,
            [
                _tenant_with(f"{OUTDATED} AND state = 'pending'"),
                _tenant_with(f"{OUTDATED} AND state = 'approved' AND not_before IS NOT NULL"),
            ],
        ),
        Step(approvals.refresh_outdated, [f"{PROPOSALS} is_outdated"]),
        Step(reconciliations.dispatch_due, ["approvals_reconciliation WHERE due_at <= :now"]),
        Step(callbacks.dispatch_due, ["agents_callback WHERE due_at <= :now"]),
        Step(runs.dispatch_due, ["agents_hostedrun WHERE due_at <= :now"]),
        Step(
            sealing.dispatch_due,
            [
                f"(SELECT MAX(id) AS id FROM tenants_auditevent) AS last WHERE id > {SEALED_UP_TO}",
                "tenants_sealingprogress WHERE gaps <> '[]'",
            ],
        ),
        Step(
            alerts.note_news,
            [_tenant_with(f"tenants_seal WHERE tenant_id = tenants_tenant.id AND number > {NOTED_UP_TO}")],
        ),
        Step(alerts.dispatch_due, ["approvals_subscription WHERE newest > told AND not_before <= :now"]),
        Step(sender.dispatch_due, ["alerts_slackmessage WHERE due_at <= :now"]),
        Step(slack_sockets.follow, every=sockets.INTERVAL_SECONDS),
        Step(mail.dispatch_due, ["tenants_mail WHERE due_at <= :now"]),
        Step(retention.dispatch, every=retention.INTERVAL_SECONDS),
        Step(SessionStore.clear_expired, every=retention.INTERVAL_SECONDS),
        Step(attachments.delete_unused, every=UPLOADS_INTERVAL_SECONDS),
        Step(sessions.close_idle, every=sessions.INTERVAL_SECONDS),
        Step(checkpoints.checkpoint_if_due),
    ]


class Sweeper:
    def __init__(self) -> None:
        self.sockets = sockets.Sockets()
        self.steps = _steps(self.sockets)

    def sweep(self) -> None:
        """One statement says which steps have work, since building each step's own queries takes ten times as long."""
        try:
            asked = f"SELECT {', '.join(step.condition for step in self.steps)}"
            [answers] = sql.run_named(asked, {"now": timezone.now()})
            for step, has_work in zip(self.steps, answers, strict=True):
                if has_work and time.monotonic() >= step.due_at:
                    self._take(step)
        except DATABASE_DOWN as error:
            logger.warning("The sweep could not use the database: %s", error)
        except Exception:
            logger.exception("The sweep failed")

    def _take(self, step: Step) -> None:
        logs.forget()
        try:
            step.run()
            step.due_at = time.monotonic() + step.every
        except DATABASE_DOWN:
            raise
        except Exception:
            logger.exception("A step of the sweep failed")

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(INTERVAL_SECONDS):
            self.sweep()
            close_old_connections()
        self.sockets.close()
