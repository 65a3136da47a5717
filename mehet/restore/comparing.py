"""Has a worker compare what a restore holds with Stripe or Shopify, and reads the result for the admin's page."""

from datetime import date
from uuid import UUID

from django.db.models import Min, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import Proposal, Reconciliation, State
from approvals.reconciliation import records
from approvals.reconciliation.report import Difference, Finding, Report
from approvals.tenant_config import TenantConfig
from formats.messages import translated


def days_to_compare(held: QuerySet[Proposal], last_known: date) -> tuple[date, date]:
    """From before anything that is held could have been paid, and before any proposal that the backup lacks."""
    oldest = held.filter(family="refund").aggregate(at=Min("created_at"))["at"]
    return min(last_known, timezone.localdate(oldest)), timezone.localdate()


class Comparison:
    """The latest one since the restore that covers everything that is held."""

    def __init__(self, config: TenantConfig, first_day: date) -> None:
        self.providers = records.providers_of(config)
        restored_at = config.tenant.restored_at or timezone.now()
        covering = Reconciliation.objects.filter(
            created_at__gte=restored_at, first_day__lte=first_day, last_day__gte=timezone.localdate(restored_at)
        )
        self.job = covering.defer("reading").order_by("pk").last()
        self.report = Report.model_validate(self.job.report) if self.job and self.job.report else None
        differences = self.report.differences if self.report else []
        self.by_proposal: dict[UUID, Difference] = {each.proposal.id: each for each in differences if each.proposal}
        # These carry a key, so Mehet made them after the backup, for proposals that it no longer has.
        self.lost = [each.refunds[0] for each in differences if each.finding == Finding.OUTSIDE and each.refunds[0].key]

    def remark_on(self, proposal: Proposal) -> str:
        if difference := self.by_proposal.get(proposal.pk):
            refunds = (f"{refund.id}: {refund.shown_amount}" for refund in difference.refunds)
            return " ".join([translated(difference.cause), *refunds])
        if not self.report or self.report.gaps or proposal.family != "refund" or proposal.state == State.EXECUTED:
            return ""
        name = self.report.connections.get(proposal.connection_id)
        return _("%s has not paid it.") % name if name else ""
