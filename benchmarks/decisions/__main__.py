"""What share of planted slips gets a warning, with and without a check, among a year of real refunds.

python -m benchmarks.decisions CSV [--every N]

The file holds the cancellations of the UCI Online Retail data set, with its columns. It exits non-zero if a check
lets a slip pass without a warning.
"""

import argparse
import os
import sys
from pathlib import Path

import django

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", type=Path)
parser.add_argument("--every", type=int, default=1, help="Plants the slips only beside every Nth refund.")
options = parser.parse_args()
os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"  # A scratch database.
os.environ.pop("DATABASE_URL", None)
os.environ.pop("REDIS_URL", None)
django.setup()

from benchmarks.decisions.replay import report  # noqa: E402

sys.exit(report(options.file, options.every))
