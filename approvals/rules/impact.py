"""Which waiting proposals a change of the rules would touch. It only reads, so call it outside a transaction."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals.models import WAITING, Proposal, Rule
from approvals.rules.engine import ruling_on
from approvals.rules.gaps import gaps_in
from approvals.tenant_config import TenantConfig
from formats import money
from infra.db.batches import in_batches


@dataclass
class Impact:
    count: int = 0
    minor_units: Counter[str] = field(default_factory=Counter)

    def __str__(self) -> str:
        if not self.count:
            return _("This touches no waiting proposal.")
        said = (
            ngettext("This touches %d waiting proposal", "This touches %d waiting proposals", self.count) % self.count
        )
        sums = [money.display_minor(minor, currency) for currency, minor in sorted(self.minor_units.items())]
        return said + (", " + _("worth %(sums)s") % {"sums": " + ".join(sums)} if sums else "") + "."


def _demands(proposal: Proposal, rules: Collection[Rule], config: TenantConfig) -> tuple[object, ...]:
    own = [rule for rule in rules if rule.covers(config.kind_of(proposal))]
    ruling = ruling_on(proposal, own, config, needs_person=True)
    return ruling.approvals, ruling.teams, ruling.flags, bool(ruling.batch_rules), gaps_in(own, proposal, config)


def impact_of(before: Collection[Rule], after: Collection[Rule], config: TenantConfig) -> Impact:
    impact = Impact()
    for proposal in in_batches(
        Proposal.objects.filter(settled_at=None, state__in=WAITING).defer("call", "search_text")
    ):
        if _demands(proposal, before, config) != _demands(proposal, after, config):
            impact.count += 1
            if proposal.amount_minor:
                impact.minor_units[proposal.currency] += proposal.amount_minor
    return impact


def impact_of_replacing(stored_id: int | None, draft: Rule | None, config: TenantConfig) -> Impact:
    others = [rule for rule in config.rules.values() if rule.pk != stored_id]
    return impact_of(config.rules.values(), [*others, draft] if draft and draft.is_active else others, config)
