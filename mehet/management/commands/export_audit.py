from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand
from django_scopes import scope

from mehet.management.base import tenant_named
from tenants.audit import audit_log
from tenants.audit.exporting import exported
from tenants.audit.sealing import seal_all


class Command(BaseCommand):
    help = "Prints a tenant's audit chain as JSON Lines."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("tenant", help="The tenant's slug.")

    def handle(self, *args: Any, tenant: str, **options: Any) -> None:
        found = tenant_named(tenant)
        audit_log.record_export(found, "audit", "jsonl", by="mehet export-audit")
        seal_all()
        with scope(tenant=found.pk):
            for lines in exported(found):
                self.stdout.write(lines)
