from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from mehet.serving.migrate import migrate
from mehet.tenantfile.applying import apply
from mehet.tenantfile.reading import FileError, read


class Command(BaseCommand):
    help = "Migrates, then creates or updates one tenant from a YAML file, all or nothing."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--prune", action="store_true", help="Also remove what the file does not list.")
        parser.add_argument("--dry-run", action="store_true", help="Only print what would change.")
        parser.add_argument("--overwrite", action="store_true", help="Let the file win over what admins have changed.")

    def handle(self, *args: Any, file: Path, prune: bool, dry_run: bool, overwrite: bool, **options: Any) -> None:
        try:
            contents = read(file)
            migrate()
            tenant, report = apply(contents, prune=prune, overwrite=overwrite, dry_run=dry_run)
        except FileError as error:
            raise CommandError(f"Nothing was changed.\n{error}") from None
        differences = [*(f"overwrote {each}" for each in report.overwritten), *(f"kept {each}" for each in report.kept)]
        for line in [*report.changes, *differences, *report.effects]:
            self.stdout.write(line)
        if dry_run:
            self.stdout.write(
                "That was a dry run, and nothing was changed." if report.changes else "Nothing would change."
            )
            return
        but = ", but for what was kept" if report.kept else ""
        self.stdout.write(
            f"{tenant.name} {'now' if report.changes else 'already'} matches the file{but}: {tenant.get_absolute_url()}"
        )
