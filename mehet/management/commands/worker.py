import gc
import signal
import threading
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connection

from mehet.serving.migrate import migrate
from mehet.serving.workers import running_workers


class Command(BaseCommand):
    help = "Runs a Celery worker and the sweeper, for the scaled-out way."

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError("A separate worker needs REDIS_URL. Without it, `mehet serve` runs the worker itself.")
        migrate()
        connection.close()
        gc.freeze()
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        with running_workers():
            self.stdout.write("The worker is running.")
            self.stdout.flush()
            stop.wait()
