import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.live import Person, free_port, until

ROOT = Path(__file__).parents[1]


@pytest.mark.live
def test_the_first_proposal_works_as_written(tmp_path):
    section = (ROOT / "README.md").read_text().partition("## Your first proposal")[2].partition("\n## ")[0]
    _install, *steps = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)
    port, receiver_port = free_port(), free_port()
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name in ("tenant.yaml", "receiver.py"):
        path = tmp_path / "examples" / name
        path.write_text(path.read_text().replace("9000", str(receiver_port)))
    script = "".join(steps).replace(":8000", f":{port}").replace("mehet serve", f"mehet serve --port {port}")
    env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "HOME": str(tmp_path)}
    out = tmp_path / "out"
    with out.open("w") as log:
        shell = subprocess.Popen(
            ["sh", "-ec", script + "wait"], cwd=tmp_path, env=env, stdout=log, stderr=log, start_new_session=True
        )
    try:
        signed_up = until(lambda: re.search(r"Sign in as (\S+) with (\w+)\n", out.read_text()), 90)
        you = Person(f"http://127.0.0.1:{port}", *signed_up.groups())
        [action] = re.findall(r'action="([^"]+/approve)"', you.http.get("/", follow_redirects=True).text)
        assert you.post(action, version=1).status_code == 302
        assert until(lambda: re.search(r'Paid .*"amount": "129.90"', out.read_text()), 40)
    finally:
        os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()
