"""What a check found, as it is stored on the proposal."""

from collections.abc import Iterable
from typing import Literal, NotRequired, TypedDict

from approvals.flags import Flag

OF_THE_CUSTOMER = ":customer"  # After a check's fingerprint, it marks the result that says that the customer differs.


class Result(TypedDict):
    check: str  # Its fingerprint.
    connection: str
    outcome: Literal["passed", "failed", "broken", "unreachable"]
    text: str
    facts: list[list[str]]  # Pairs of a name and a value.
    rejects: bool
    messages: NotRequired[list[dict[str, str]]]  # The system's own record of the talk with the customer.
    is_required: NotRequired[bool]  # Its `on_fail` is reject, so nothing but its yes lets the proposal through.


def flags_of(results: Iterable[Result]) -> list[Flag]:
    return [
        Flag(
            code="check_failed",
            message=result["text"],
            source=result["check"],
            blocks=result["rejects"] or result.get("is_required", False),
        )
        for result in results
        if result["outcome"] != "passed"
    ]
