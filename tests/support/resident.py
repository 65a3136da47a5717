"""Runs `mehet` commands one after another, to spare each the seconds that a new process takes to start.

Each line of input is a command's arguments as JSON. Each line of output is its error as JSON, or null.
"""

import io
import json
import os
import sys

import django
from django.core.management import CommandError, call_command
from django.db import close_old_connections

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "mehet.settings"
    import tests.support.quick_hashes  # noqa: F401

    django.setup()
    for line in sys.stdin:
        error = None
        try:
            call_command(*json.loads(line), stdout=io.StringIO())
        except CommandError as refusal:
            error = str(refusal)
        close_old_connections()
        sys.stdout.write(json.dumps(error) + "\n")
        sys.stdout.flush()
