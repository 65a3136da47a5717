"""What an attempt's success or error does to a proposal. The caller holds its locks."""

from datetime import timedelta

from django.utils import timezone

from approvals.actions.lookup_schedule import next_look, next_poll
from approvals.actions.retry_schedule import next_step
from approvals.changes import Changes, Verb
from approvals.lifecycle.doubtful_payments import count_as_paid
from approvals.lifecycle.reassessment import requeue
from approvals.lifecycle.spot_checks import draw_spot_check
from approvals.lifecycle.withdraw_and_expire import release_followers, withdraw_followers
from approvals.lifecycle.write import change
from approvals.models import Proposal, State
from approvals.tenant_config import TenantConfig
from connectors.outcomes import Ambiguous, CallError, Done, Pending, Refused, Stale
from formats.messages import Message
from tenants.audit.audit_log import digest


def succeed(proposal: Proposal, config: TenantConfig, key: str, outcome: Done, *, looked_up: bool = False) -> None:
    previous, same_key = proposal.state, key == proposal.key
    if outcome.is_provisional and (proposal.refused_by_target or not same_key):
        return  # A stalled worker's news, which the target's later word has overtaken.
    if previous == State.EXECUTED and same_key:
        if proposal.result is None and outcome.result is not None:  # A person had resolved it.
            change(proposal, "confirmed", {"result": outcome.result})
        return
    # Anywhere but here, people have been told something else, and may have acted on it.
    late = previous != (State.UNKNOWN if looked_up else State.EXECUTING) or not same_key
    values: Changes = {"state": State.EXECUTED, "result": outcome.result, "error": None, "needs_attention": late}
    if outcome.notice:
        values |= {"error": {"code": "notice", "message": outcome.notice}, "needs_attention": True}
    look_at = next_look(proposal, config, is_final=not outcome.is_provisional, is_provisional=outcome.is_provisional)
    values |= {"sent_under_key": True, "is_provisional": outcome.is_provisional, "look_at": look_at}
    if previous != State.EXECUTING:  # A form that says "it did not happen" was written without this news.
        values["version"] = proposal.version + 1
    change(proposal, "executed_late" if late else "found" if looked_up else "executed", values, data={"key": key})
    if late:
        count_as_paid(proposal, key)
    release_followers(proposal)
    draw_spot_check(proposal, config)


def start_polling(proposal: Proposal, config: TenantConfig, pending: Pending, url: str) -> None:
    """With no `run_at`, the request is never sent again."""
    now = timezone.now()
    values: Changes = {"lease": None, "run_at": None, "accepted_at": now, "sent_under_key": True}
    follows_doubt = proposal.may_have_happened or proposal.doubt_overruled
    values["poll"] = {"request": pending.poll, "address": digest(url), "follows_doubt": follows_doubt}
    values["look_at"] = next_poll(now, config.kind_of(proposal).give_up_after, pending.retry_after) or now
    change(proposal, "accepted", values, text={"reason": pending.message})


def record_call_error(proposal: Proposal, config: TenantConfig, call_error: CallError) -> None:
    if isinstance(call_error, Stale) and not proposal.sent_under_key:
        afresh: Changes = {"attempts": 0, "call": None, "lease": None, "checks_digest": "", "facts": {}}
        change(proposal, "facts_changed", requeue(proposal, config, afresh).values, text={"reason": call_error.message})
        return
    step = next_step(proposal, config.kind_of(proposal).connection, call_error)
    values: Changes = {
        "may_have_happened": proposal.may_have_happened or isinstance(call_error, Ambiguous),
        "sent_under_key": proposal.sent_under_key or call_error.reached_target,
    }
    if isinstance(step, timedelta):
        values |= {"lease": None, "run_at": timezone.now() + step}
        change(proposal, "postponed", values, data={"code": call_error.code}, text={"reason": call_error.message})
    else:
        values["refused_by_target"] = step == State.FAILED and isinstance(call_error, Refused)
        end(proposal, step, call_error, values)


def end(proposal: Proposal, state: State, call_error: CallError, values: Changes | None = None) -> None:
    message = call_error.message
    if state == State.UNKNOWN and not isinstance(call_error, Ambiguous):
        message = Message("{rest} An earlier attempt may have worked.", rest=message)
    ending: Changes = {"state": state, "error": {"code": call_error.code, "message": message}, "needs_attention": True}
    if state == State.UNKNOWN:
        ending["look_at"] = timezone.now()
    verb: Verb = "unknown" if state == State.UNKNOWN else "failed"
    change(proposal, verb, ending | (values or {}), data={"code": call_error.code}, text={"reason": message})
    if state == State.FAILED:
        withdraw_followers(proposal)
