"""The real PgBouncer in transaction mode, in front of the tests' PostgreSQL."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.live import free_port, is_listening, until


@contextmanager
def pgbouncer():
    """Yields a function that turns a database's URL into the pooler's."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("This test needs `pgbouncer`.")
    server, port = urlsplit(os.environ["DATABASE_URL"]), free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        (Path(folder) / "pgbouncer.ini").write_text(
            f"[databases]\n* = host={server.hostname} port={server.port} user={server.username}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            # Taking turns among few sessions shows soonest what was left in one.
            "pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n"
        )
        user = ["-u", "nobody"] if os.geteuid() == 0 else []  # It refuses to run as root.
        with subprocess.Popen([program, "-q", *user, f"{folder}/pgbouncer.ini"]) as process:
            try:
                until(lambda: is_listening(port))
                yield lambda url: urlsplit(url)._replace(netloc=f"{server.username}@127.0.0.1:{port}").geturl()
            finally:
                process.kill()
