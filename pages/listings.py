"""Which proposals each list holds, and in what order."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.assessment.authority import EVERYONE, audience_mark
from approvals.models import Proposal, State
from approvals.paging import MOST_URGENT_FIRST, NEWEST_FIRST, OLDEST_FIRST, Order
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
    show: str = ""  # In the queue: "all", "stuck", or what this person can act on.
    search: HistoryForm | None = None

    @property
    def order(self) -> Order:
        return ORDERS[self.name]

    def proposals(self) -> QuerySet[Proposal]:
        if self.search is not None:
            return self.search.proposals()
        proposals = self._of_kind()
        if self.name == "queue":
            return proposals.filter(self._for_whom(), state=State.PENDING)
        return proposals.filter(needs_attention=True)

    @property
    def is_personal(self) -> bool:
        return self.member.is_supervisor and self.show not in ("all", "stuck")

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
        if self.name == "queue" and not self.cursor and self.show != "stuck":
            # Undo has to outlive a reload, which is also how it works without JavaScript.
            undoable = self._of_kind().filter(self._for_whom(), state=State.APPROVED, run_at__gt=timezone.now())
            rows = sorted([*rows, *undoable[:PAGE_SIZE]], key=self.order.cursor)
        return rows, next_cursor

    def count(self) -> int:
        return self.proposals().order_by().values("pk")[:MOST_COUNTED].count()
