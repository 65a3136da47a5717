"""Every change of a proposal. Views, API, admin and tasks only call these functions."""

from approvals.lifecycle.attempts import Claim, Hold, claim, lapse, record_outcome
from approvals.lifecycle.change import changed
from approvals.lifecycle.checking import finish_checks, recheck, start_checks
from approvals.lifecycle.decisions import approve, edit, reject, undo
from approvals.lifecycle.endings import expire, withdraw
from approvals.lifecycle.erasing import can_erase, erase, erase_mentions
from approvals.lifecycle.lookups import finish_lookup, start_lookup
from approvals.lifecycle.reassessment import escalate
from approvals.lifecycle.recovery import dismiss, resolve, retry
from approvals.lifecycle.restoring import hold_everything_open, refresh, release
from approvals.lifecycle.sharing import add_note, pass_on
from approvals.lifecycle.submission import Submission, submit

__all__ = [
    "Claim",
    "Hold",
    "Submission",
    "add_note",
    "approve",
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
    "release",
    "resolve",
    "retry",
    "start_checks",
    "start_lookup",
    "submit",
    "undo",
    "withdraw",
]
