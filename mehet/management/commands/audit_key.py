from typing import Any

from django.core.management import BaseCommand

from tenants.audit import keys


class Command(BaseCommand):
    help = "Prints the public key with which audit exports are verified."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(keys.public_key())
