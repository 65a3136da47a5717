"""The warnings on a card. One that is not equal to an earlier one is new, and voids approvals."""

from collections.abc import Iterable
from typing import NotRequired, TypedDict


class Flag(TypedDict):
    code: str
    message: str
    source: NotRequired[str]  # The rule, the check, or the digest of a tool's definition.
    proposal: NotRequired[str]  # The earlier proposal that it is about.
    blocks: NotRequired[bool]  # Nobody can approve these terms.


def obstacle(flags: Iterable[Flag]) -> str:
    return next((flag["message"] for flag in flags if flag.get("blocks")), "")


def distinct(flags: Iterable[Flag]) -> list[Flag]:
    """For showing them. Checks that share a call fail in the same words."""
    return list({(flag["code"], flag["message"], flag.get("proposal")): flag for flag in flags}.values())
