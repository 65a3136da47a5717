"""Adds what a repeated submission brings that the first one did not."""

from typing import Any

from approvals import attachments
from approvals.case import MOST_ATTACHMENTS, MOST_LINKS, MOST_MESSAGES
from approvals.changes import Changes
from approvals.errors import Conflict, Invalid
from approvals.lifecycle.write import change
from approvals.models import Proposal, State

LIMITS = {"evidence": MOST_LINKS, "attachments": MOST_ATTACHMENTS, "conversation": MOST_MESSAGES}


def joined(name: str, stored: list[Any], given: list[Any]) -> list[Any]:
    """What is stored stays. A list that goes on from it may say the same thing twice, as a customer does."""
    goes_on = given[: len(stored)] == stored
    whole = given if goes_on else stored + [each for each in given if each not in stored]
    if len(whole) > LIMITS[name]:
        raise Invalid([(name, f"With those that the proposal has, they would be more than {LIMITS[name]}.")])
    return whole


def supplement(earlier: Proposal, repeat: Proposal) -> None:
    """The caller holds the subject's lock. It voids no approval, since the terms stay the same."""
    values: Changes = {
        "evidence": joined("evidence", earlier.evidence, repeat.evidence),
        "attachments": joined("attachments", earlier.attachments, repeat.attachments),
        "conversation": joined("conversation", earlier.conversation, repeat.conversation),
    }
    if not (grown := [name for name, value in values.items() if value != getattr(earlier, name)]):
        return
    if earlier.state != State.PENDING:
        raise Conflict(
            f"This repeats proposal {earlier.pk}, which is {earlier.state}. "
            f"It takes nothing new, so this was not stored: {', '.join(grown)}."
        )
    change(earlier, "supplemented", values, actor=repeat.proposer, data={"fields": grown})
    attachments.attach(earlier, repeat.attachments)
