"""Every change of a proposal. Views, API, admin and tasks only call these functions."""

from approvals.lifecycle.after_restore import hold_everything_open, refresh, release, release_as_paid
from approvals.lifecycle.approve_and_reject import approve, edit, reject, undo
from approvals.lifecycle.attempts import AwaitingChecks, Claim, claim, lapse, record_outcome
from approvals.lifecycle.batches import approve_many, reject_many, undo_many
from approvals.lifecycle.erasure import can_erase, erase, erase_mentions
from approvals.lifecycle.notes_and_passing import add_note, pass_on
from approvals.lifecycle.questions import answer, ask, asked
from approvals.lifecycle.reassessment import escalate
from approvals.lifecycle.record_checks import finish_checks, recheck, start_checks
from approvals.lifecycle.record_lookups import finish_lookup, start_lookup
from approvals.lifecycle.recovery import dismiss, resolve, retry
from approvals.lifecycle.spot_checks import answer_spot_check, spot_checks_for
from approvals.lifecycle.submission import Submission, submit
from approvals.lifecycle.withdraw_and_expire import expire, withdraw
from approvals.lifecycle.write import changed

__all__ = [
    "AwaitingChecks",
    "Claim",
    "Submission",
    "add_note",
    "answer",
    "answer_spot_check",
    "approve",
    "approve_many",
    "ask",
    "asked",
    "can_erase",
    "changed",
    "claim",
    "dismiss",
    "edit",
    "erase",
    "erase_mentions",
    "escalate",
    "expire",
    "finish_checks",
    "finish_lookup",
    "hold_everything_open",
    "lapse",
    "pass_on",
    "recheck",
    "record_outcome",
    "refresh",
    "reject",
    "reject_many",
    "release",
    "release_as_paid",
    "resolve",
    "retry",
    "spot_checks_for",
    "start_checks",
    "start_lookup",
    "submit",
    "undo",
    "undo_many",
    "withdraw",
]
