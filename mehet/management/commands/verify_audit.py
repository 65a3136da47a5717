from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from django_scopes import scope

from mehet.management.base import tenant_named
from mehet.serving.migrate import require_migrated
from tenants.audit import keys
from tenants.audit.verifying import Broken, Verified, read_export, verify, verify_database
from tenants.models import Tenant


def _earlier(path: Path | None, slug: str, trusted: list[str]) -> Verified | None:
    if path is None:
        return None
    header, links = read_export(path)
    if header.tenant != slug or header.public_key not in trusted:
        raise Broken(f"{path} is of another tenant, or was signed by another key.")
    try:
        return verify(header, links, header.public_key)
    except Broken as error:
        raise Broken(f"In {path}: {error}") from error


class Command(BaseCommand):
    help = "Verifies the audit chain in the database, or an export. It names the first event at fault."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("tenant", nargs="?", help="A tenant's slug. Without one, all are verified.")
        parser.add_argument("--export", type=Path, help="Verifies this file instead, without the database.")
        parser.add_argument("--public-key", help="For --export: what `mehet audit-key` prints.")
        parser.add_argument("--against", type=Path, help="An earlier export, which reveals a tail that was cut off.")

    def handle(
        self,
        *args: Any,
        tenant: str | None,
        export: Path | None,
        public_key: str | None,
        against: Path | None,
        **options: Any,
    ) -> None:
        if bool(export) != bool(public_key):
            raise CommandError("Give --export and --public-key together. The key in a file would prove nothing.")
        try:
            if export and public_key:
                header, links = read_export(export)
                key = public_key.strip().lower()
                self.stdout.write(
                    str(verify(header, links, key, _earlier(against, header.tenant, [key, *header.retired_keys])))
                )
            else:
                self._in_database(tenant or (read_export(against)[0].tenant if against else ""), against)
        except (Broken, OSError) as error:
            raise CommandError(str(error)) from error

    def _in_database(self, slug: str, against: Path | None) -> None:
        require_migrated()
        tenants = [tenant_named(slug)] if slug else list(Tenant.objects.order_by("slug"))
        if not tenants:
            raise CommandError("There is no tenant here. Check MEHET_DATA_DIR and DATABASE_URL.")
        trusted, faults = [keys.public_key(), *keys.retired_keys(endorsed_by=keys.public_key())], []
        for tenant in tenants:
            try:
                with scope(tenant=tenant.pk):
                    self.stdout.write(str(verify_database(tenant, _earlier(against, tenant.slug, trusted))))
            except Broken as error:
                faults.append(f"{tenant.slug}: {error}")
        if faults:
            raise CommandError("\n".join(faults))
