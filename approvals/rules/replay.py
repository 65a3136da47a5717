"""Tries a draft on past proposals. It only reads."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import islice

from django.utils import timezone

from approvals.cel import evaluate
from approvals.cel.variables import variables
from approvals.models import Proposal, Rule
from approvals.rules.engine import matches
from approvals.tenant_config import TenantConfig
from formats import money
from infra.db.batches import in_batches

DAYS = 90
MOST_TRIED = 50_000  # A few seconds' work.
MOST_EXAMPLES = 5


@dataclass
class Trial:
    tried: int = 0
    caught: int = 0
    broken: int = 0
    first_error: str = ""
    minor_units: Counter[str] = field(default_factory=Counter)
    examples: list[tuple[Proposal, str]] = field(default_factory=list)

    @property
    def is_cut_short(self) -> bool:
        return self.tried == MOST_TRIED

    @property
    def sums(self) -> list[str]:
        return [money.display_minor(minor, currency) for currency, minor in sorted(self.minor_units.items())]


def replay(rule: Rule, config: TenantConfig) -> Trial:
    """Each proposal is seen at the time that it arrived, with its last terms and totals."""
    kinds = [pk for pk, kind in config.kinds.items() if rule.covers(kind)]
    past = Proposal.objects.filter(
        kind__in=kinds, erased_at=None, created_at__gte=timezone.now() - timedelta(days=DAYS)
    )
    trial = Trial()
    for proposal in islice(in_batches(past.defer("call", "result", "metadata"), descending=True), MOST_TRIED):
        trial.tried += 1
        try:
            if not matches(rule, evaluate.context(variables(proposal, config) | {"now": proposal.created_at})):
                continue
        except evaluate.ExpressionError as error:
            trial.broken += 1
            trial.first_error = trial.first_error or str(error)
            continue
        trial.caught += 1
        if proposal.amount_minor:
            trial.minor_units[proposal.currency] += proposal.amount_minor
        if len(trial.examples) < MOST_EXAMPLES:
            trial.examples.append((proposal, config.line_of(proposal).sentence))
    return trial
