from typing import Any

from django.core.management import BaseCommand

from approvals.workers import sweep
from mehet.restore import hold
from mehet.serving.migrate import migrate


class Command(BaseCommand):
    help = "Holds everything that is open, after a restore that Mehet cannot notice. Run it before starting Mehet."

    def handle(self, *args: Any, **options: Any) -> None:
        migrate()
        self.stdout.write(hold.hold())
        sweep.refresh_outdated()
