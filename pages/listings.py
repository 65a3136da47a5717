"""Which proposals each list holds, and in what order."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import QueryDict
from django.utils import timezone
from django.utils.functional import cached_property

from approvals.assessment.running_limits import Spending
from approvals.audiences import EVERYONE, audience_keys_of, audience_mark
from approvals.models import Decision, Proposal, State
from approvals.models.proposal import SCHEDULED
from approvals.paging import MOST_URGENT_FIRST, NEWEST_FIRST, OLDEST_FIRST, SOONEST_FIRST, Order
from approvals.tenant_config import TenantConfig
from formats import money
from infra.db import sql
from pages.queue_filters import QueueForm
from pages.search import HistoryForm
from tenants.models import Member

PAGE_SIZE = 50
MOST_COUNTED = 1000  # Counting stops here, so that a long queue opens as fast as a short one.
POSITION_COLUMNS = ("state", "created_at", "due_at", "not_before", "amount_minor", "currency")
NOT_ON_A_ROW = ("search_text", "conversation", "evidence", "attachments", "call", "result", "poll")  # They can be long.
ORDERS = {"queue": MOST_URGENT_FIRST, "attention": OLDEST_FIRST, "history": NEWEST_FIRST}


@dataclass(frozen=True)
class Totals:
    count: int
    sums: str
    currencies: set[str]
    oldest: datetime | None
    batchable: int


@dataclass(frozen=True)
class Listing:
    name: str
    member: Member
    config: TenantConfig
    kind: str = ""
    cursor: str = ""
    show: str = ""  # In the queue: "all", "stuck", "scheduled", or what this person can act on.
    search: HistoryForm | None = None
    filters: QueueForm | None = None

    @classmethod
    def of(cls, name: str, member: Member, config: TenantConfig, query: QueryDict) -> "Listing":
        """The list that an address asks for."""
        kind, cursor, show = (query.get(key, "") for key in ("kind", "cursor", "show"))
        search = HistoryForm(query, config) if name == "history" else None
        filters = QueueForm(query, config, is_of_scheduled=show == "scheduled") if name == "queue" else None
        return cls(name, member, config, kind, cursor, show, search, filters)

    @property
    def order(self) -> Order:
        chosen = self.filters.order if self.filters else None
        return chosen or (SOONEST_FIRST if self.is_of_scheduled else ORDERS[self.name])

    def position_of(self, proposal: Proposal) -> str:
        """Text by which the page sorts a row in. One that is no longer scheduled has no place among those that are."""
        return "" if self.order == SOONEST_FIRST and not proposal.not_before else self.order.cursor(proposal)

    @property
    def is_selectable(self) -> bool:
        return self.name == "queue" and self.member.is_supervisor and not self.is_of_scheduled

    @property
    def is_of_scheduled(self) -> bool:
        return self.name == "queue" and self.show == "scheduled"

    def proposals(self) -> QuerySet[Proposal]:
        if self.search is not None:
            return self.search.proposals()
        proposals = self._filtered()
        if self.is_of_scheduled:
            return proposals.filter(SCHEDULED)
        if self.name == "queue":
            return proposals.filter(self._audiences if self.is_personal else self._for_whom(), state=State.PENDING)
        return proposals.filter(needs_attention=True)

    @property
    def is_personal(self) -> bool:
        return self.member.is_supervisor and self.show not in ("all", "stuck", "scheduled")

    @property
    def holds(self) -> str:
        """For the page's script: the state of its rows, or "all". What needs attention is found by that alone."""
        return {"history": "all", "queue": State.APPROVED if self.is_of_scheduled else State.PENDING}.get(self.name, "")

    @property
    def mark(self) -> str:
        """What a row's audience must contain, if anything."""
        return audience_mark(self.member.pk) if self.name == "queue" and self.is_personal else ""

    @property
    def is_whole_queue(self) -> bool:
        """Whether it holds just what the Queue tab counts."""
        is_narrowed = self.kind or self.show or (self.filters and self.filters.is_narrowed)
        return self.name == "queue" and not is_narrowed

    @cached_property
    def _audiences(self) -> Q:
        return Q(audience_key__in=audience_keys_of(self.member))

    def _for_whom(self) -> Q:
        if self.is_personal:
            return Q(audience=EVERYONE) | Q(audience__contains=audience_mark(self.member.pk))
        return Q(is_stuck=True) if self.show == "stuck" else Q()

    def _filtered(self) -> QuerySet[Proposal]:
        proposals = self.filters.proposals() if self.filters else Proposal.objects.all()
        if not self.kind:
            return proposals
        return proposals.filter(kind__in=[pk for pk, kind in self.config.kinds.items() if kind.name == self.kind])

    def admits(self, proposal: Proposal) -> bool:
        """Whether the queue's filters let a proposal through that is not in the database."""
        is_of_kind = self.kind in ("", self.config.kind_of(proposal).name)
        return is_of_kind and (self.filters is None or self.filters.admits(proposal))

    def page(self, *, only_positions: bool = False) -> tuple[list[Proposal], str | None]:
        def read(proposals: QuerySet[Proposal]) -> QuerySet[Proposal]:
            return proposals.only(*POSITION_COLUMNS) if only_positions else proposals.defer(*NOT_ON_A_ROW)

        rows, next_cursor = self.order.page(read(self.proposals()), self.cursor, PAGE_SIZE)
        is_first_of_queue = self.name == "queue" and not self.cursor and self.show not in ("stuck", "scheduled")
        # Mostly none is waiting to be sent, and the query below takes long to build.
        if is_first_of_queue and sql.exists(Proposal, "run_at > %s AND state = 'approved'", timezone.now()):
            # Undo has to outlive a reload, which is also how it works without JavaScript.
            undoable = self._filtered().filter(self._for_whom(), state=State.APPROVED, run_at__gt=timezone.now())
            window_start = timezone.now() - timedelta(seconds=self.config.tenant.undo_seconds)
            undoable = undoable.filter(
                Q(not_before=None) | Q(approved_at__gt=window_start)
            )  # They have their own list.
            # The member's batches have one notice each, with one Undo.
            in_batch = Decision.objects.filter(
                proposal=OuterRef("pk"), member=self.member, voided=False, batch__isnull=False
            )
            undoable = undoable.exclude(Exists(in_batch))
            rows = sorted([*rows, *read(undoable)[:PAGE_SIZE]], key=self.order.cursor, reverse=self.order.descending)
        return rows, next_cursor

    @property
    def left_today(self) -> str:
        spending, limits = Spending(self.config), self.member.daily_limits if self.member.is_supervisor else ()
        return " · ".join(money.display_minor(spending.left_today(self.member, code) or 0, code) for code in limits)

    def count(self) -> int:
        return self.proposals().order_by().values("pk")[:MOST_COUNTED].count()

    @cached_property
    def totals(self) -> Totals:
        """Of all its pages. They are added up here, since SQLite raises where a sum overflows."""
        columns = "amount_minor", "currency", "created_at", "is_batchable", "is_stuck"
        rows = list(self.proposals().order_by().values_list(*columns, named=True)[:MOST_COUNTED])
        is_complete = len(rows) < MOST_COUNTED
        return Totals(
            count=len(rows),
            sums=money.display_sums((row.amount_minor, row.currency) for row in rows),
            currencies={row.currency for row in rows if row.currency},
            oldest=min(row.created_at for row in rows) if rows and is_complete else None,
            batchable=sum(row.is_batchable and not row.is_stuck for row in rows),
        )
