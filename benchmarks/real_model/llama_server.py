"""Serves a model on loopback with llama.cpp."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from tests.support.live import ROOT, free_port, until

HERE = Path(__file__).parent
FOLDER = ROOT / ".venv" / "real-model"  # The converter's environment, and what it has converted.
MISSING = (
    "This needs llama.cpp's llama-server. Install the package llama.cpp with Homebrew or from conda-forge, "
    "and put the program on the PATH or its path in LLAMA_SERVER."
)
# One slot, since a CPU gains nothing from more. The prompt cache keeps each agent's prompt while another has the slot.
OPTIONS = ["--host", "127.0.0.1", "--offline", "--no-ui", "--jinja", "--parallel", "1", "--cache-ram", "2048"]
OPTIONS += ["--ctx-size", "8192", "--temp", "0.3", "--poll", "0"]


def _file_of(model: str) -> Path:
    if model.endswith(".gguf"):
        return Path(model)
    file = FOLDER / f"{model.replace('/', '--')}.gguf"
    if not file.exists():
        print(f"Downloading and converting {model}.", flush=True)
        subprocess.run([FOLDER / "bin" / "python", HERE / "convert.py", model, file], check=True)
    return file


def _is_ready(origin: str) -> bool:
    with suppress(httpx2.TransportError):
        return httpx2.get(f"{origin}/health", trust_env=False).is_success
    return False


@contextmanager
def serving(model: str, log: Path) -> Iterator[str]:
    """Takes a model's name on Hugging Face or the path of a GGUF file. Yields the server's origin."""
    program = shutil.which(os.environ.get("LLAMA_SERVER") or "llama-server") or sys.exit(MISSING)
    port = free_port()
    command = [program, "--model", str(_file_of(model)), "--port", str(port), *OPTIONS]
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as server:
        try:
            until(lambda: _is_ready(f"http://127.0.0.1:{port}") or server.poll() is not None, 300)
            if server.poll() is not None:
                sys.exit(f"llama-server did not start:\n{log.read_text()[-2000:]}")
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
