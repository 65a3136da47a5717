"""The client from its wheel, in an environment that has nothing of the server."""

import re
import subprocess
import sys
from pathlib import Path

from tests.support.documents import PASSWORD, key_of
from tests.support.live import Person, until

ROOT = Path(__file__).parents[2]
AFTERWARDS = """
from importlib.resources import files
from importlib.util import find_spec
import mehet_client.testing
print(proposal.state, find_spec("django"), find_spec("mehet"), files("mehet_client").joinpath("py.typed").is_file())
"""


def test_the_readmes_lines_get_a_refund_paid_without_django(live, new_live_tenant, hook, tmp_path):
    def uv(*arguments):
        subprocess.run([Path(sys.executable).with_name("uv"), "--quiet", *arguments], cwd=tmp_path, check=True)

    python = tmp_path / "venv/bin/python"
    uv("build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, ROOT / "client")
    uv("venv", "--python", sys.executable, "venv")
    uv("pip", "install", "--python", python, "-c", ROOT / "requirements.txt", *tmp_path.glob("*.whl"))

    tenant = new_live_tenant()
    [lines] = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    env = {"MEHET_URL": live.url, "MEHET_KEY": key_of(tenant.slug)}
    with subprocess.Popen([python, "-I", "-c", lines + AFTERWARDS], env=env, stdout=subprocess.PIPE) as program:
        try:
            until(lambda: program.poll() is not None or tenant.api.get("/proposals").json()["items"], 60)
            [proposal] = tenant.api.get("/proposals").json()["items"]
            Person(live.url, "lead@example.com", PASSWORD).decide("approve", proposal)
            assert program.communicate(timeout=60)[0] == b"executed None None True\n"
        finally:
            program.kill()
    assert len(hook.deliveries(proposal)) == 1
