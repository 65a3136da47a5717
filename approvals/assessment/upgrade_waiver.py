"""An upgrade voids no approval. So it adds no warning to a version that has one, and lowers no demand."""

from approvals.changes import Changes
from approvals.flags import Flag
from approvals.models import Proposal

# What an upgrade can find that the release before it did not.
WAIVABLE = ("duplicate", "unknown_sibling", "uncovered_currency", "no_customer")


class Waiver:
    """For one assessment. The first after the upgrade notes what is waived, and later ones go by that."""

    def __init__(self, stored: Proposal, draft: Proposal) -> None:
        self.stored, self.draft = stored, draft
        self.is_first = draft.is_carried_over and draft.waived_flags is None
        self.waived: list[Flag] = [*(draft.waived_flags or [])]
        self.has_same_rules = stored.config_version == draft.config_version

    def without_waived(self, flags: list[Flag]) -> list[Flag]:
        codes = (*WAIVABLE, "rule") if self.has_same_rules else WAIVABLE
        for flag in flags if self.is_first else ():
            if flag["code"] in codes and not flag.get("blocks") and flag not in self.stored.flags:
                self.waived.append(flag)
        return [flag for flag in flags if flag not in self.waived]

    def columns(self) -> Changes:
        if not self.draft.is_carried_over:
            return {}
        demand: Changes = {
            "approvals_needed": max(self.stored.approvals_needed, self.draft.approvals_needed),
            "teams_needed": sorted({*self.stored.teams_needed, *self.draft.teams_needed}),
        }
        waived: Changes = {"waived_flags": self.waived}
        return waived | demand if self.has_same_rules else waived
