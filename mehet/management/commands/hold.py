from typing import Any

from django.core.management import BaseCommand

from approvals import sweep
from mehet import restoring
from mehet.migrating import migrate


class Command(BaseCommand):
    help = "Holds everything that is open, after a restore that Mehet cannot notice. Run it before starting Mehet."

    def handle(self, *args: Any, **options: Any) -> None:
        migrate()
        self.stdout.write(restoring.hold())
        sweep.refresh_outdated()
