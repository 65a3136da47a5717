from argparse import ArgumentParser
from datetime import date
from decimal import Decimal
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.utils import timezone, translation

from approvals.reconciliation import records, running
from approvals.reconciliation.report import Difference, Report
from approvals.tenant_config import config_of
from formats.hidden_text import one_line
from mehet.management.base import tenant_named
from mehet.restore.hold import hold_if_restored
from tenants.memberships import inside

DIFFERS, INCOMPLETE = 1, 2


def day(text: str) -> date:
    if not records.FIRST_DAY <= (parsed := date.fromisoformat(text)) <= records.LAST_DAY:
        raise ValueError(text)
    return parsed


def _amount(amount: Decimal | None, currency: str) -> str:
    return f"{'?' if amount is None else format(amount, 'f')} {currency}"


def _line(difference: Difference) -> str:
    sides = [
        f"{difference.connection}: {each.id} of {each.payment}, {_amount(each.amount, each.currency)}, {each.status}."
        for each in difference.refunds
    ]
    if ours := difference.proposal:
        sides.insert(0, f"Mehet: {ours.id} of {ours.subject}, {_amount(ours.amount, ours.currency)}, {ours.state}.")
    when = f"{timezone.localtime(difference.at):%Y-%m-%d %H:%M}"
    return one_line(f"{difference.finding.label}: {when}. {difference.cause} {' '.join(sides)}")


class Command(BaseCommand):
    help = (
        "Compares a period's refunds with Stripe's or Shopify's own. "
        f"Exits with {DIFFERS} on a difference, and with {INCOMPLETE} if not everything could be read."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("tenant", help="The tenant's slug.")
        for flag, name in (("--from", "first"), ("--to", "last")):
            about = f"The {name} day, as YYYY-MM-DD, in the tenant's time zone."
            parser.add_argument(flag, dest=name, type=day, required=True, metavar="DAY", help=about)

    def handle(self, *args: Any, tenant: str, first: date, last: date, **options: Any) -> None:
        if last < first:
            raise CommandError("--to is before --from.", returncode=INCOMPLETE)
        owner = tenant_named(tenant)
        hold_if_restored()  # On a restored copy, this may run before any server has.
        with inside(owner), translation.override("en"):
            if not records.providers_of(config_of(owner)):
                raise CommandError(f"{tenant} has no Stripe or Shopify connection.", returncode=INCOMPLETE)
            report = running.run_now(owner, first, last, by="mehet reconcile")
            self._print(report)
        counts = f"Matching: {report.matched}. Differences: {len(report.differences)}."
        if report.gaps:
            raise CommandError(f"Not everything could be read, so more may differ. {counts}", returncode=INCOMPLETE)
        if report.differences:
            raise CommandError(counts, returncode=DIFFERS)
        self.stdout.write(f"Everything matches at {', '.join(report.connections.values())}. {counts}")

    def _print(self, report: Report) -> None:
        for difference in report.differences:
            self.stdout.write(_line(difference))
        for currency, total in sorted(report.totals.items()):
            self.stdout.write(f"{currency}: {total.mehet:f} in Mehet, {total.provider:f} at the provider.")
        for gap in report.gaps:
            self.stdout.write(one_line(f"Not read, at {gap.connection}: {gap.cause}"))
        notes = {
            "Still on their way": report.unfinished,
            "On hold after the restore, and now recorded as paid": report.settled,
            "Sent to other targets, and not compared": report.elsewhere,
        }
        for note, count in notes.items():
            if count:
                self.stdout.write(f"{note}: {count}.")
