import os
import threading
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from agents.access import keys
from mehet import demo
from mehet.demo import card_payments, history, samples
from mehet.demo.backoffice import application
from mehet.demo.hosting import hosted
from mehet.demo.isolation import FOLDER_PREFIX
from mehet.demo.records import Office
from mehet.demo.script import keep_proposing
from mehet.serving.migrate import migrate
from mehet.serving.web import listen, serve
from mehet.tenantfile.applying import apply
from mehet.tenantfile.reading import read

PASSWORD = "go-ahead-demo"  # noqa: S105  # For sample data, on loopback.
WELCOME = """
Mehet is running with a sample company. Nothing is kept after Ctrl-C.

  Queue        {queue}
  Sign in as   lead@example.com or finance@example.com
  Password     {password}
  Back office  {office}  (approve something, and watch it change)
  Agent's key  {key}  (for {mehet}/mcp, or try it at {mehet}/api/v1/docs)

{hosted}
"""
HOSTED = "Three hosted agents are at work: see {queue}runs/. For their keys, add to the one above: -{names}."
NO_MODEL = "The three hosted agents need a model. Set MEHET_DEMO_MODEL_URL, MEHET_DEMO_MODEL and MEHET_DEMO_MODEL_KEY."


class Command(BaseCommand):
    help = "Starts everything with a sample company, on loopback and with data of its own."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="The port to listen on (8000).")

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        if not settings.DATA_DIR.name.startswith(FOLDER_PREFIX):
            raise CommandError("Run it as `mehet demo` or `python manage.py demo`, which keep its data apart.")
        has_model = samples.has_model()
        listener = listen("127.0.0.1", port)
        mehet = settings.BASE_URL = f"http://127.0.0.1:{listener.getsockname()[1]}"
        settings.IS_DEMO = True
        migrate()
        office, key, stop = Office(), keys.new_secret(), threading.Event()
        with hosted(application(office)) as office_url:
            os.environ.update(DEMO_OFFICE=office_url, DEMO_PASSWORD=PASSWORD, DEMO_KEY=key)
            file = read(Path(demo.__file__).with_name("tenant.yaml"))
            tenant, _changes = apply(samples.with_samples(file) if has_model else file)
            history.invent(tenant)
            card_payments.furnish(office, tenant)
            if has_model:
                samples.furnish(office)
                samples.start_all(tenant)
            threading.Thread(target=keep_proposing, args=[office, mehet, key, stop], daemon=True).start()
            queue = mehet + tenant.get_absolute_url()
            hosting = HOSTED.format(queue=queue, names=", -".join(samples.FIRST_MESSAGES)) if has_model else NO_MODEL
            self.stdout.write(
                WELCOME.format(queue=queue, password=PASSWORD, office=office_url, key=key, mehet=mehet, hosted=hosting)
            )
            self.stdout.flush()
            try:
                serve(listener)
            finally:
                stop.set()
