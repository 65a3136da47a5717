"""A run that was active in a backup may have gone on since, and would then make its writes and proposals again."""

from agents.hosted import states
from agents.models import HostedRun, RunState


def hold_active_runs() -> int:
    return HostedRun.of_all_tenants().filter(state__in=[RunState.RUNNING, RunState.WAITING]).update(is_on_hold=True)


def release(run_id: int, *, may_go_on: bool) -> None:
    with states.locked(run_id) as run:
        if run.is_on_hold and run.is_active and not may_go_on:
            states.abort(run, RunState.CANCELLED, "restored")
        run.is_on_hold = False
