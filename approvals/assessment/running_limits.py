"""What members have approved already, for the limits that add up: on one subject, and in the tenant's day."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.functional import cached_property

from approvals.models import COMMITTED, Decision, Proposal, State, Verdict
from approvals.tenant_config import TenantConfig
from formats import money
from tenants.models import Member

SUBJECT_WINDOW = timedelta(days=30)


class Approval(NamedTuple):
    people: set[int]  # Who gave it, and whom they stood in for.
    payment: tuple[UUID, int]  # A proposal and its version, since each retry may pay again.
    subject: tuple[str, str | UUID, str]  # Its family, its subject's key or else its proposal, and its currency.
    amount_minor: int


def _counting() -> QuerySet[Decision]:
    """What failed, or was undone or withdrawn, has moved no money."""
    stands = Q(voided=False, proposal__state__in=[State.PENDING, *COMMITTED])
    of_money = Decision.objects.filter(
        verdict=Verdict.APPROVE, member__isnull=False, proposal__amount_minor__isnull=False
    )
    return of_money.filter(stands | Q(still_counts=True))


def _approvals(decisions: QuerySet[Decision]) -> list[Approval]:
    columns = [f"proposal__{name}" for name in ("family", "subject_key", "currency", "amount_minor")]
    rows: Iterable[Any] = decisions.order_by().values_list("member", "on_behalf_of", "proposal", "version", *columns)
    return [
        Approval({by, absent} - {None}, (pk, version), (family, subject_key or pk, currency), amount)
        for by, absent, pk, version, family, subject_key, currency, amount in rows
    ]


def _total(approvals: Iterable[Approval], besides: Proposal | None) -> int:
    """A payment that several had a hand in counts once."""
    own = (besides.pk, besides.version) if besides else None
    return sum({each.payment: each.amount_minor for each in approvals if each.payment != own}.values())


def midnight(config: TenantConfig) -> datetime:
    now = timezone.localtime(timezone=ZoneInfo(config.tenant.timezone))
    return now.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)


class Spending:
    """For some proposals. Each kind of limit costs one query, and only once it is asked about."""

    def __init__(self, config: TenantConfig, proposals: Collection[Proposal] = ()) -> None:
        self.config, self.subjects = config, {each.subject_key for each in proposals} - {""}
        # One without a subject adds up only with its own earlier versions.
        self.without_subject = {each.pk for each in proposals if not each.subject_key and each.version > 1}

    @cached_property
    def _on_subjects(self) -> list[Approval]:
        since = timezone.now() - SUBJECT_WINDOW
        approvals = []
        # A query for each, since no index serves an OR across two tables.
        if self.subjects:
            approvals += _approvals(_counting().filter(proposal__subject_key__in=self.subjects, at__gte=since))
        if self.without_subject:
            approvals += _approvals(_counting().filter(proposal__in=self.without_subject, at__gte=since))
        return approvals

    @cached_property
    def _today(self) -> dict[tuple[int, str], list[Approval]]:
        """By member and currency."""
        capped = [pk for pk, member in self.config.members.items() if member.daily_limits]
        own = _counting().filter(Q(member__in=capped) | Q(on_behalf_of__in=capped), at__gte=midnight(self.config))
        approvals: dict[tuple[int, str], list[Approval]] = defaultdict(list)
        for each in _approvals(own):
            for pk in each.people:
                approvals[pk, each.subject[2]].append(each)
        return approvals

    def on_subject(self, proposal: Proposal, *people: Member) -> int:
        """What these have approved on its subject besides it."""
        subject = (proposal.family, proposal.subject_key or proposal.pk, proposal.currency)
        ids = {each.pk for each in people}
        return _total((each for each in self._on_subjects if each.subject == subject and each.people & ids), proposal)

    def left_today(self, member: Member, currency: str, *, besides: Proposal | None = None) -> int | None:
        """None where the member has no daily limit."""
        if currency not in member.daily_limits:
            return None
        spent = _total(self._today[member.pk, currency], besides)
        return max(money.to_minor(member.daily_limits[currency], currency) - spent, 0)
