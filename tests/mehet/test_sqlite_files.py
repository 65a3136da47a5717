"""What lies in the data folder."""

import os
import resource
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connection

from mehet import checkpoints, environment
from tenants.models import Team
from tests.support import migrated
from tests.support.commands import command
from tests.support.documents import refund
from tests.support.live import MANAGE

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL keeps its own files.")


def files():
    return list(Path(connection.settings_dict["NAME"]).parent.glob("test.sqlite3*"))


@pytest.mark.parametrize("exists", [False, True])
def test_the_database_is_private_in_a_folder_that_is_not(tmp_path, exists):
    tmp_path.chmod(0o755)
    for name in ("mehet.sqlite3", "mehet.sqlite3-wal") if exists else ():
        (tmp_path / name).touch(0o644)
    environment.database(tmp_path, pool_size=1)
    assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}


@pytest.mark.usefixtures("committing")
def test_erasure_leaves_the_name_in_no_file(acme):
    acme.carry_out(refund(customer_id="C-77", customer_name="Zsofia Example"))
    assert any(b"Zsofia" in subprocess.check_output(["cat", file]) for file in files())
    command("erase", "acme", "C-77", "--yes")
    # Another process reads them, since closing a file here would drop SQLite's locks on it.
    assert [file.name for file in files() if b"zsofia" in subprocess.check_output(["cat", file]).lower()] == []


@pytest.mark.usefixtures("committing")
def test_only_mehet_checkpoints_and_no_writer_can_run_beside_it(acme, monkeypatch):
    log, checkpoint = Path(f"{connection.settings_dict['NAME']}-wal"), checkpoints._checkpoint
    with acme.scope():
        Team.objects.bulk_create(Team(tenant=acme.tenant, name=f"{number}{'x' * 50_000}") for number in range(60))
        Team.objects.create(tenant=acme.tenant, name="SQLite's own checkpoint would have cut the log by now")
    assert log.stat().st_size > environment.LARGEST_LOG

    def beside_a_writer():
        other = sqlite3.connect(connection.settings_dict["NAME"], timeout=0)
        with closing(other), pytest.raises(sqlite3.OperationalError, match="locked"):
            other.execute("BEGIN IMMEDIATE")
        return checkpoint()

    monkeypatch.setattr(checkpoints, "_checkpoint", beside_a_writer)
    checkpoints.checkpoint_if_due()
    assert log.stat().st_size <= environment.LARGEST_LOG


@pytest.mark.live
def test_a_backup_that_fails_leaves_no_file(tmp_path):
    env, backups = os.environ | {"MEHET_DATA_DIR": str(tmp_path / "data")}, tmp_path / "backups"
    backups.mkdir()
    migrated.copy_sqlite_to(tmp_path / "data/mehet.sqlite3")

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = subprocess.run(
        [*MANAGE, "backup", backups / "nightly"], env=env, capture_output=True, preexec_fn=fill_the_disk
    )
    assert (done.returncode, b"Cannot create" in done.stderr, list(backups.iterdir())) == (1, True, [])
