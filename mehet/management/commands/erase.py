from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError
from django_scopes import scope

from approvals.lifecycle.erasure import has_final_terms
from approvals.tenant_config import config_of
from formats.folding import folded
from mehet import checkpoints
from mehet.management.base import tenant_named
from mehet.privacy import erasure
from tenants.models import Tenant


class Command(BaseCommand):
    help = "Erases one customer's personal data from proposals and traces. Without --yes it only lists them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("tenant", help="The tenant's slug.")
        parser.add_argument("customer_id", help="As agents give it in proposals.")
        parser.add_argument(
            "--also", action="append", default=[], metavar="TEXT", help="A name or address to look for too."
        )
        parser.add_argument("--yes", action="store_true", help="Erases what was found. It cannot be undone.")

    def handle(self, *args: Any, tenant: str, customer_id: str, also: list[str], yes: bool, **options: Any) -> None:
        if not all(map(folded, [customer_id, *also])):
            raise CommandError("The customer's id and each --also need some text.")
        owner = tenant_named(tenant)
        with scope(tenant=owner.pk):
            found = erasure.find(customer_id.strip(), also)
            if found.busy:
                raise CommandError(f"Nothing was erased, because these are not over yet: {', '.join(found.busy)}.")
            if found.spellings not in ([], [customer_id.strip()]):
                self.stdout.write(f"The id is spelt: {', '.join(found.spellings)}")
            (self._erase if yes else self._list)(owner, found)

    def _list(self, tenant: Tenant, found: erasure.Found) -> None:
        for proposal in found.proposals:
            self.stdout.write(f"{proposal.pk}  {config_of(tenant).line_of(proposal).sentence}")
        for run in found.runs:
            self.stdout.write(f"{run}  A run of {run.created_at:%Y-%m-%d}")
        for proposal in found.others:
            self.stdout.write(f"{proposal.pk}  Another customer's, from which only the mention goes")
        self.stdout.write(
            f"Found {len(found.proposals)} proposals and {len(found.runs)} runs. Add --yes to erase them."
        )

    def _erase(self, tenant: Tenant, found: erasure.Found) -> None:
        count = erasure.erase(tenant, found, by="mehet erase")
        self.stdout.write(f"Erased {count} proposals and {len(found.runs)} runs.")
        left = erasure.still_mentioning(found)
        for proposal in found.others:
            if proposal not in left:
                self.stdout.write(f"{proposal.pk}  Another customer's. The mention was erased.")
            elif has_final_terms(proposal):
                self.stdout.write(f"{proposal.pk}  One of its own terms matches, and stays.")
            else:
                self.stdout.write(f"{proposal.pk}  Its terms still mention them. Erase again once they cannot be sent.")
        if not checkpoints.wipe_log():
            raise CommandError("SQLite's log may still hold the data, because something keeps reading it. Erase again.")
