"""Says whether a change of configuration could let more through. Where that cannot be known, it could."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any

from tenants.audit.audit_log import Snapshot

Test = Callable[[Any, Any], bool]  # Of a field's two values, which differ.


def always(*values: Any) -> bool:
    return True


def never(*values: Any) -> bool:
    return False


def now_set(before: Any, after: Any) -> bool:
    return bool(after)


def now_unset(before: Any, after: Any) -> bool:
    return not after


def was_set(before: Any, after: Any) -> bool:
    return bool(before)


def gained(before: list[str], after: list[str]) -> bool:
    return bool(set(after) - set(before))


def raised(before: Any, after: Any) -> bool:
    """For a ceiling, which does not bind where it is None."""
    return before is not None and (after is None or Decimal(after) > Decimal(before))


def lowered(before: Any, after: Any) -> bool:
    return raised(after, before)


def _daily_limit_raised(before: dict[str, str], after: dict[str, str]) -> bool:
    return any(raised(amount, after.get(currency)) for currency, amount in before.items())


def _limit_raised(before: dict[str, str], after: dict[str, str]) -> bool:
    """A currency that is not listed is out of reach, so adding one raises it."""
    return any(raised(before.get(currency, -1), amount) for currency, amount in after.items())


def _later(before: str, after: str) -> bool:
    return datetime.fromisoformat(after) > datetime.fromisoformat(before)


@dataclass(frozen=True)
class Watch:
    """A field that is not listed counts as loosening whenever it changes, so a new one cannot be overlooked."""

    fields: Mapping[str, Test] = field(default_factory=dict)
    harmless: tuple[str, ...] = ()
    created: Callable[[Snapshot], bool] = always
    deleted: Callable[[Snapshot], bool] = always

    def __call__(self, before: Snapshot, after: Snapshot) -> bool:
        if not (before and after):
            return self.created(after) if after else self.deleted(before)
        changed = (name for name in after if name not in self.harmless and before.get(name) != after[name])
        return any(self.fields.get(name, always)(before.get(name), after[name]) for name in changed)


NAMES = ("name", "handle")
PRINCIPAL: dict[str, Test] = {
    "is_active": now_set,
    "is_suspended": now_unset,
    "pending_proposals": raised,
    "upload_mib_per_day": raised,
    "answers_questions": never,
}
MEMBER = Watch(
    PRINCIPAL
    | {"is_supervisor": now_set, "is_auditor": now_unset, "teams": gained, "is_limited": now_unset}
    | {"limits": _limit_raised, "daily_limits": _daily_limit_raised},
    harmless=(*NAMES, "is_invited"),
    created=lambda member: member["is_supervisor"] or member["is_admin"],
)


def _member(before: Snapshot, after: Snapshot) -> bool:
    if before and after and not before["is_limited"]:  # Whatever limits they get now, they had none.
        after = after | {"limits": before["limits"]}
    return MEMBER(before, after) or (hears_of_changes(before) and not hears_of_changes(after))


def hears_of_changes(member: Snapshot) -> bool:
    has_access = member.get("is_active") and not member.get("is_invited")
    return bool(has_access and (member["is_admin"] or member["is_auditor"]))


CONDITIONS = ("kind", "agent", "currency", "when")
THRESHOLDS = ("amount_above", "customer_total_above")
# A rule that holds proposals back is loosened by covering fewer, and one that lets them through by covering more.
RESTRICTING_RULE = Watch(
    dict.fromkeys(CONDITIONS, now_set)
    | dict.fromkeys(THRESHOLDS, lambda before, after: bool(after) and raised(before or -1, after))
    | {"approvals": lowered, "team": was_set, "effect": lambda before, after: after != "reject"},
    harmless=("name", "message"),
    created=never,
)
PERMITTING_RULE = Watch(
    dict.fromkeys(CONDITIONS, was_set)
    | dict.fromkeys(THRESHOLDS, lambda before, after: bool(before) and lowered(before, after or -1)),
    harmless=("name", "message", "approvals", "team"),
    deleted=never,
)


def _rule(before: Snapshot, after: Snapshot) -> bool:
    """A rule that is switched off, or turned into the other sort, counts as deleted."""
    for watch, permits in ((RESTRICTING_RULE, False), (PERMITTING_RULE, True)):
        old, new = (
            rule if rule.get("is_active") and (rule["effect"] in ("auto_approve", "batch")) == permits else {}
            for rule in (before, after)
        )
        if (old or new) and watch(old, new):
            return True
    return False


# By the model's name. One that is not listed is watched whole.
WATCHES: dict[str, Callable[[Snapshot, Snapshot], bool]] = {
    "tenant": Watch(
        dict.fromkeys(["is_paused", "store_content", "require_totp", "require_sso"], now_unset)
        | {"undo_seconds": lowered, "retention_days": lowered, "drill_one_in": raised}
        | {"spot_check_share": lambda before, after: (after or 0) < (before or 0)},
        harmless=("name", "language", "drills_show_names"),
    ),
    "member": _member,
    "standin": Watch({"starts_at": lambda before, after: _later(after, before), "ends_at": _later}, deleted=never),
    "rule": _rule,
    # A new one can take `unusual_amount` off a card, and replace the customer that totals go by.
    "check": Watch({"on_fail": lambda before, after: after != "reject"}, harmless=("ok", "message", "amounts")),
    "kind": Watch({"is_active": now_set, "expires_in": raised}, harmless=("reject_reasons", "questions", "due_in")),
    "connection": Watch(
        {"is_paused": now_unset, "is_active": now_set, "idempotent": now_set, "read_tools": gained},
        harmless=("name", "timeout_seconds"),
        created=never,  # Nothing goes there until a kind, a check or a grant names it.
        deleted=never,
    ),
    "agent": Watch(
        PRINCIPAL
        | dict.fromkeys(["kinds", "reads"], gained)
        | dict.fromkeys(["steps_per_run", "steps_per_hour", "cost_per_run", "cost_per_day"], raised)
        | {"requests_per_minute": raised},
        harmless=NAMES,
    ),
    "grant": Watch({"mode": lambda before, after: after == "allow"}, deleted=never),
    **dict.fromkeys(["team", "tool", "key", "hosting", "slackchannel"], never),
    "slackapp": Watch(created=never, deleted=never),  # Whoever has its secret can click as any linked member.
}


def loosens(model_name: str, before: Snapshot, after: Snapshot) -> bool:
    return before != after and WATCHES.get(model_name, Watch())(before, after)
