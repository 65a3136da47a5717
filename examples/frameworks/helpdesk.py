"""What the examples that pause have in common: a ticket, a place for its state, and the refund."""

import argparse
from pathlib import Path

from mehet_client import Invalid, Mehet, Proposal

parser = argparse.ArgumentParser(description="Starts work on a ticket, or resumes it if it has started.")
parser.add_argument("ticket", help="a name for the conversation, such as 8841")
parser.add_argument("message", nargs="?", help="what the customer wrote; leave it out to resume")
arguments = parser.parse_args()
ticket, message = arguments.ticket, arguments.message

INSTRUCTIONS = "Help the customer. Tell them only what the refund tool reports, with any change that a supervisor made."

mehet = Mehet()


def state_file(suffix: str) -> Path:
    """Stands in for your database."""
    path = Path("tickets", f"{ticket}.{suffix}")
    path.parent.mkdir(exist_ok=True)
    if message is None and not path.exists():
        parser.error(f"Ticket {ticket} has not started. Give the customer's message.")
    return path


def propose_refund(order_id: str, amount: str, currency: str, reason: str) -> Proposal:
    given = {"order_id": order_id, "amount": amount, "currency": currency, "reason": reason}
    payload = mehet.preview("refund", given).payload  # It writes 50 and 50.00 the same way.
    # The id of the tool call would not do: after a crash, the model is asked again and makes up a new one.
    key = f"{ticket}:{payload['order_id']}:{payload['amount']}:{payload['currency']}"
    try:
        # A callback brings the metadata back, so its receiver knows which ticket to resume.
        return mehet.propose("refund", payload, idempotency_key=key, metadata={"ticket": ticket, "key": key})
    except Invalid:
        # The key is refused if the model has asked for the same refund before, in other words.
        for earlier in mehet.list(subject=order_id):
            if earlier.metadata.get("key") == key:
                return earlier
        raise


def all_ended(proposals: list[Proposal]) -> bool:
    """Also says what the ticket still waits for."""
    waiting = [proposal for proposal in proposals if not proposal.has_outcome]
    for proposal in waiting:
        print(f"Waiting for {proposal.url}")
    return not waiting
