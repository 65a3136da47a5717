"""The `mehet` command, which is also `manage.py`."""

import gc
import io
import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from mehet.demo.isolation import isolate

COLLECT_AFTER = 10_000  # New objects. With Python's 700, a quarter of the time to start or migrate goes to collecting.


def main() -> None:
    gc.set_threshold(COLLECT_AFTER)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the terminal cannot show must not end a command.
        sys.stdout.reconfigure(errors="backslashreplace")
    if sys.argv[1:2] == ["demo"]:
        isolate()
    os.environ["DJANGO_SETTINGS_MODULE"] = "mehet.settings"
    try:
        import mehet.settings  # noqa: F401  # Django would hide a bad variable behind "Unknown command".
    except ImproperlyConfigured as error:
        sys.exit(f"mehet: {error}")
    # A command is a module, whose name can have no hyphen.
    named = 2 if sys.argv[1:2] == ["help"] else 1
    if sys.argv[named:] and not sys.argv[named].startswith("-"):
        sys.argv[named] = sys.argv[named].replace("-", "_")
    execute_from_command_line()
