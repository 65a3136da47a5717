"""Which proposals each list holds, and in what order."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.assessment.authority import EVERYONE, audience_mark
from approvals.models import Proposal, State
from approvals.models.proposal import SCHEDULED
from approvals.paging import MOST_URGENT_FIRST, NEWEST_FIRST, OLDEST_FIRST, SOONEST_FIRST, Order
from approvals.tenant_config import TenantConfig
from pages.search import HistoryForm
from tenants.models import Member

PAGE_SIZE = 50
MOST_COUNTED = 1000  # Counting stops here, so that a long queue opens as fast as a short one.
ORDERS = {"queue": MOST_URGENT_FIRST, "attention": OLDEST_FIRST, "history": NEWEST_FIRST}


@dataclass(frozen=True)
class Listing:
    name: str
    member: Member
    config: TenantConfig
    kind: str = ""
    cursor: str = ""
    show: str = ""  # In the queue: "all", "stuck", "scheduled", or what this person can act on.
    search: HistoryForm | None = None

    @property
    def order(self) -> Order:
        return SOONEST_FIRST if self.is_of_scheduled else ORDERS[self.name]

    @property
    def is_of_scheduled(self) -> bool:
        return self.name == "queue" and self.show == "scheduled"

    def proposals(self) -> QuerySet[Proposal]:
        if self.search is not None:
            return self.search.proposals()
        proposals = self._of_kind()
        if self.is_of_scheduled:
            return proposals.filter(SCHEDULED)
        if self.name == "queue":
            return proposals.filter(self._for_whom(), state=State.PENDING)
        return proposals.filter(needs_attention=True)

    @property
    def is_personal(self) -> bool:
        return self.member.is_supervisor and self.show not in ("all", "stuck", "scheduled")

    def _for_whom(self) -> Q:
        if self.is_personal:
            return Q(audience=EVERYONE) | Q(audience__contains=audience_mark(self.member.pk))
        return Q(is_stuck=True) if self.show == "stuck" else Q()

    def _of_kind(self) -> QuerySet[Proposal]:
        if not self.kind:
            return Proposal.objects.all()
        return Proposal.objects.filter(
            kind__in=[pk for pk, kind in self.config.kinds.items() if kind.name == self.kind]
        )

    def page(self) -> tuple[list[Proposal], str | None]:
        rows, next_cursor = self.order.page(self.proposals(), self.cursor, PAGE_SIZE)
        if self.name == "queue" and not self.cursor and self.show not in ("stuck", "scheduled"):
            # Undo has to outlive a reload, which is also how it works without JavaScript.
            undoable = self._of_kind().filter(self._for_whom(), state=State.APPROVED, run_at__gt=timezone.now())
            window_start = timezone.now() - timedelta(seconds=self.config.tenant.undo_seconds)
            undoable = undoable.filter(
                Q(not_before=None) | Q(approved_at__gt=window_start)
            )  # They have their own list.
            rows = sorted([*rows, *undoable[:PAGE_SIZE]], key=self.order.cursor)
        return rows, next_cursor

    def count(self) -> int:
        return self.proposals().order_by().values("pk")[:MOST_COUNTED].count()
