"""The types of a change to a proposal, so that mypy finds a misspelt column or verb."""

from datetime import datetime
from typing import Any, Literal, TypedDict
from uuid import UUID

from approvals.flags import Flag
from approvals.models import State

# An audit event's action is "proposal." and one of these.
Verb = Literal[
    "submitted",
    "approved",
    "rejected",
    "edited",
    "undone",
    "withdrawn",
    "orphaned",
    "expired",
    "warned",
    "retargeted",
    "authority_lost",
    "sent_back",
    "facts_changed",
    "sufficed",
    "relaxed",
    "restored",
    "released",
    "checked",
    "overdue",
    "escalated",
    "attempted",
    "postponed",
    "accepted",
    "executed",
    "found",
    "executed_late",
    "confirmed",
    "failed",
    "unknown",
    "retried",
    "resolved",
    "supplemented",
    "asked",
    "answered",
    "noted",
    "passed",
    "erased",
    "redacted",
    "dismissed",
    "reassessed",
]


class Changes(TypedDict, total=False):
    """New values for the columns that can change after submission. `Proposal` says what each means."""

    state: State
    version: int
    sequence: int
    payload: dict[str, Any]
    original_payload: dict[str, Any] | None
    rationale: str
    evidence: list[dict[str, str]]
    attachments: list[dict[str, Any]]
    conversation: list[dict[str, Any]]
    questions: list[dict[str, Any]]
    is_asked: bool
    is_revised: bool
    metadata: dict[str, Any]
    subject: str
    customer: str
    subject_key: str
    customer_key: str
    amount_minor: int | None
    proposed_minor: int | None
    currency: str
    search_text: str
    config_version: int
    connection_id: int
    target_digest: str
    tool_digest: str
    is_outdated: bool
    flags: list[Flag]
    is_carried_over: bool
    waived_flags: list[Flag] | None
    subject_total_minor: int
    customer_total_minor: int
    rules_applied: list[str]
    is_batchable: bool
    approvals_needed: int
    teams_needed: list[int]
    audience: str
    audience_key: int
    is_stuck: bool
    is_escalated: bool
    passed_to_id: int | None
    notes: int
    checks_digest: str
    check_results: list[Any]
    facts: dict[str, Any]
    awaits_ruling: bool
    verified_name: str
    check_at: datetime | None
    checked_at: datetime | None
    unreachable_since: datetime | None
    due_at: datetime
    expires_at: datetime
    approved_at: datetime | None
    settled_at: datetime | None
    erased_at: datetime | None
    restored_at: datetime | None
    is_on_hold: bool
    run_at: datetime | None
    not_before: datetime | None
    lease: UUID | None
    attempts: int
    key_generation: int
    key_first_used_at: datetime | None
    sent_under_key: bool
    may_have_happened: bool
    doubt_overruled: bool
    refused_by_target: bool
    call: dict[str, Any] | None
    accepted_at: datetime | None
    poll: dict[str, Any] | None
    result: Any
    reference: str
    error: dict[str, str] | None
    is_provisional: bool
    look_at: datetime | None
    needs_attention: bool
