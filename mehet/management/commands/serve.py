from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from mehet import environment
from mehet.serving.migrate import migrate
from mehet.serving.web import listen, serve
from tenants.models import Tenant


class Command(BaseCommand):
    help = "Migrates, then serves. Without REDIS_URL it runs the worker too."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="The address to listen on (127.0.0.1).")
        parser.add_argument("--port", type=int, default=8000, help="The port to listen on (8000).")

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        migrate()
        listener = listen(host, port)
        if not environment.text("MEHET_BASE_URL"):
            settings.BASE_URL = f"http://{'[::1]' if ':' in host else '127.0.0.1'}:{listener.getsockname()[1]}"
            if host not in ("127.0.0.1", "localhost", "::1"):
                self.stderr.write("Set MEHET_BASE_URL to the public address, or other machines will be refused.")
        self.stdout.write(f"Mehet is at {settings.BASE_URL}, with its data in {settings.DATA_DIR}")
        if not Tenant.objects.exists():
            self.stdout.write("There is no tenant yet. Run `mehet apply FILE`, or `mehet createsuperuser` for /admin/.")
        self.stdout.flush()
        serve(listener)
