from typing import Any

from django.contrib.auth.management.commands import createsuperuser

from mehet.serving.migrate import migrate


class Command(createsuperuser.Command):
    help = "Migrates, then creates an operator, who adds tenants in /admin/."
    requires_migrations_checks = False

    def handle(self, *args: Any, **options: Any) -> None:
        migrate()
        super().handle(*args, **options)
