"""Holds the targets' ledgers and Mehet's last word against what the clients sent and were told."""

import math
from collections import Counter, defaultdict

from tests.chaos.deployment import IDEMPOTENT

ENDINGS = ("executed", "failed", "unknown")


def breaches(cases, proposals, effects):
    stored, paid = defaultdict(list), defaultdict(list)
    for proposal in proposals:
        stored[proposal["payload"]["order_id"]].append(proposal)
    for effect in effects:
        paid[effect.payload["order_id"]].append(effect)
    for order in (stored.keys() | paid.keys()) - {case.order for case in cases}:
        yield f"{order}: nobody proposed it"
    for case in cases:
        for breach in _of_case(case, stored[case.order], paid[case.order]):
            yield f"{case.order} ({case.kind}): {breach}"
        if case.twin and paid[case.order] and paid[case.twin.order]:
            yield from _of_twins({each.order: (each, stored[each.order][0]) for each in (case, case.twin)})


def _of_twins(twins):
    def approval_of(order):
        return max(twins[order][1]["decisions"], key=lambda entry: entry["at"])

    second = max(twins, key=lambda order: approval_of(order)["at"])
    clicks = [click for click in twins[second][0].clicks if click.version == approval_of(second)["version"]]
    if not all("duplicate" in click.flags for click in clicks):
        yield f"{second}: its twin was approved first, and its card had no warning"


def _of_case(case, proposals, effects):
    yield from _of_effects(case, effects)
    if len(proposals) > 1 or len(case.ids) > 1:
        yield "one Idempotency-Key made several proposals"
    elif case.ids - {proposal["id"] for proposal in proposals}:
        yield "an acknowledged submission is gone"
    elif proposals:
        yield from _of_decisions(case, proposals[0])
        yield from _of_ending(case, proposals[0], effects)


def _last_undone(case):
    return max((click.version for click in case.clicks if click.action == "undo" and click.acknowledged), default=0)


def _standing_approvals(case):
    """By the clients' own notes. One whose answer was lost counts, unless an acknowledged decision rules it out."""
    decisions = [click for click in case.clicks if click.verdict and click.version > _last_undone(case)]
    decisions = [click for click in decisions if not click.is_partial]
    if acknowledged := [click for click in decisions if click.acknowledged]:
        last = max(acknowledged, key=lambda click: click.version)
        later = [click for click in decisions if click.in_doubt and click.seen_version > last.version]
        return [last, *later] if last.verdict == "approve" else []
    return [click for click in decisions if click.in_doubt and click.verdict == "approve"]


def _of_effects(case, effects):
    if len(effects) > 1:
        yield f"paid {len(effects)} times"
    for effect in effects:
        approvals = [click for click in _standing_approvals(case) if click.at < effect.at]
        if not approvals:
            yield "paid without an approval"
        elif all(click.terms != effect.payload for click in approvals):
            yield f"paid on terms that nobody approved: {effect.payload}"
        if effect.target != case.kind or effect.proposal_id not in case.ids:
            yield "paid by the wrong target, or for another proposal"


def _of_decisions(case, proposal):
    recorded = Counter((entry["by"], entry["verdict"], entry["version"]) for entry in proposal["decisions"])
    clicks = [click for click in case.clicks if click.verdict and click.at < case.backed_up_at]
    acknowledged = Counter((click.by, click.verdict, click.version) for click in clicks if click.acknowledged)
    possible = Counter((c.by, c.verdict, c.version) for c in clicks if c.acknowledged or c.in_doubt)
    if lost := acknowledged - recorded:
        yield f"an acknowledged decision is gone: {list(lost)}"
    if invented := recorded - possible:
        yield f"a decision was recorded that was refused, or never made: {list(invented)}"
    if max(Counter(click.seen_version for click in clicks if click.acknowledged).values(), default=0) > 1:
        yield "both sides of a race were told that they had won"
    standing = [entry["version"] for entry in proposal["decisions"] if not entry["voided"]]
    if min([proposal["version"], *standing]) <= _last_undone(case):
        yield "an acknowledged undo is gone"
    if (proposal["original_payload"] or proposal["payload"]) != case.payload:
        yield "the submitted terms have changed"


def _of_ending(case, proposal, effects):
    state = proposal["state"]
    verdicts = {entry["verdict"] for entry in proposal["decisions"] if not entry["voided"]}
    undone_in_doubt = any(click.action == "undo" and click.in_doubt for click in case.clicks)
    promised = not undone_in_doubt and any(click.acknowledged for click in _standing_approvals(case))
    # A twin that becomes unknown voids an approval that was given without that warning.
    is_warned = any(flag["code"] == "unknown_sibling" for flag in proposal["flags"])
    promised &= not is_warned or any("unknown_sibling" in click.flags for click in _standing_approvals(case))
    allowed = ENDINGS if promised or "approve" in verdicts else ("rejected",) if verdicts else ("pending",)
    if state not in allowed:
        yield f"ended {state}, not {' or '.join(allowed)}"
    if case.backed_up_at < math.inf and "restored" not in [flag["code"] for flag in proposal["flags"]]:
        yield "was open in the backup, and has no warning of that"
    if state == "executed" and not effects:
        yield "executed, but never paid"
    if effects and state not in ("executed", "unknown"):
        yield f"paid, but {state}"
    if state == "unknown" and (proposal["error"] or {}).get("code") in (
        "not_finished",
        "cannot_poll",
        "reports_waiting",
    ):
        yield f"unknown, though its target tells how it ended: {proposal['error']}"
    if state == "unknown" and case.kind == IDEMPOTENT:
        yield f"unknown, though its target is idempotent and answers: {proposal['error']}"
