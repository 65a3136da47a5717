"""Migrating an empty database takes seconds, so it is done once, and tests start from copies."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
from filelock import FileLock

ROOT = Path(__file__).parents[2]
_inputs = sorted([*ROOT.glob("*/migrations/*.py"), ROOT / "requirements.txt", ROOT / "tenants/audit/triggers.py"])
NAME = f"mehet_migrated_{hashlib.sha256(b''.join(path.read_bytes() for path in _inputs)).hexdigest()[:16]}"
FOLDER = Path(tempfile.gettempdir()) / f"{NAME}_{os.getuid()}"


def administer(statement):
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as connection:
        return connection.execute(statement).rowcount


def url_of(database):
    return urlsplit(os.environ["DATABASE_URL"])._replace(path=f"/{database}").geturl()


def _migrate(folder, url):
    env = os.environ | {"MEHET_DATA_DIR": str(folder), "DATABASE_URL": url, "REDIS_URL": ""}
    subprocess.run([sys.executable, ROOT / "manage.py", "migrate", "-v0"], env=env, check=True)


def postgresql_template():
    with FileLock(f"{FOLDER}.postgresql.lock"), tempfile.TemporaryDirectory() as folder:
        if not administer(f"SELECT 1 FROM pg_database WHERE datname = '{NAME}'"):
            administer(f"DROP DATABASE IF EXISTS {NAME}_new")
            administer(f"CREATE DATABASE {NAME}_new")
            _migrate(folder, url_of(f"{NAME}_new"))
            administer(f"ALTER DATABASE {NAME}_new RENAME TO {NAME}")
    return NAME


def copy_sqlite_to(path):
    with FileLock(f"{FOLDER}.lock"):
        if not FOLDER.exists():
            _migrate(new := tempfile.mkdtemp(), "")
            Path(new).rename(FOLDER)
    Path(path).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for ending in ("", "-wal"):
        if (source := FOLDER / f"mehet.sqlite3{ending}").exists():
            shutil.copy(source, f"{path}{ending}")
