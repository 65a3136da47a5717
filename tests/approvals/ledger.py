"""A model of a payment system, which keeps its own account of what really happened."""

from collections import Counter
from dataclasses import dataclass

from approvals.lifecycle import Claim
from connectors.outcomes import Ambiguous, Blocked, Done, Indeterminate, NotTaken, Outcome, error_from_status

WITHOUT_EFFECT = {
    "fails before paying": error_from_status(500),
    "refuses": error_from_status(422),
    "reports a failure under 200": Indeterminate("reports_failure", "It says success: false."),
    "is busy": error_from_status(429),
    "is out of reach": NotTaken("unreachable", "Could not connect."),
    "is set up wrongly": Blocked("refused_address", "The address is refused."),
}
BEHAVIOURS = ("pays in silence", "pays", *WITHOUT_EFFECT)


@dataclass(eq=False)
class Flight:
    """An attempt whose worker has yet to record it. It has no outcome until it arrives at the target."""

    claim: Claim
    outcome: Outcome | None = None


class Ledger:
    def __init__(self, *, idempotent):
        self.idempotent = idempotent
        self.effects = Counter()
        self.remembered = set()
        self.refused = set()
        self.bodies = {}

    def receive(self, claim, behaviour):
        key = claim.call.key
        if behaviour not in ("is out of reach", "is set up wrongly"):
            assert self.bodies.setdefault(key, claim.call.body) == claim.call.body, "One key met two bodies."
        if behaviour == "refuses":  # Even a key that has paid can be refused, as when a token has expired since.
            self.refused.add(key)
        if behaviour in WITHOUT_EFFECT:
            return WITHOUT_EFFECT[behaviour]
        if not (self.idempotent and key in self.remembered):
            self.effects[claim.proposal_id] += 1
        self.remembered.add(key)
        return Done({"key": key}) if behaviour == "pays" else Ambiguous("timeout", "No answer came.")

    def take_back(self, proposal):
        """The payment bounces, and the target says so when asked."""
        self.effects[proposal.pk] -= 1
        self.refused.add(proposal.key)
        return WITHOUT_EFFECT["refuses"]
