"""A third party's MCP server behind the gateway: mcp-server-git, which mcp-proxy serves with sessions."""

import subprocess
from pathlib import Path

import pytest

from agents.models import ToolSession
from tests.admin.pages import rows
from tests.support import gateway
from tests.support.gateway import call, listed, new_trace
from tests.support.live import free_port, is_listening, until

BIN = Path(__file__).parents[2] / ".venv/servers/bin"


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def url(tmp_path):
    git(tmp_path, "init", "-b", "main")
    git(tmp_path, "commit", "--allow-empty", "-m", "Árvíztűrő tükörfúrógép")
    port = free_port()
    command = [BIN / "mcp-proxy", "--host", "127.0.0.1", "--port", str(port), "--", BIN / "mcp-server-git"]
    with subprocess.Popen([*command, "--repository", tmp_path]) as proxy:
        until(lambda: is_listening(port) or proxy.poll() is not None, 60)
        yield f"http://127.0.0.1:{port}/mcp"
        proxy.terminate()


def test_an_agent_reads_writes_and_has_a_write_approved(gate, url, tmp_path):
    connection = {"name": "git", "type": "mcp", "url": url, "read_tools": ["git_log", "git_status"]}
    writes = {"git__git_create_branch": "allow", "git__git_checkout": "approval"}
    gate.reconfigure(connections=[connection], agents=[gateway.agent("gate", reads=["git"], writes=writes)])
    run, repository = new_trace(), {"repo_path": str(tmp_path)}

    log = call(gate, "git__git_log", repository | {"max_count": "5", "start_timestamp": None}, run)
    assert "Árvíztűrő tükörfúrógép" in log.output
    assert {name for name in listed(gate) if name.startswith("git")} == {"git__git_log", "git__git_status", *writes}
    assert call(gate, "git__git_reset", repository, run).code == "unknown_tool"
    assert call(gate, "git__git_status", {"repo_path": str(tmp_path / "nowhere")}, run).code == "tool_error"

    assert call(gate, "git__git_create_branch", repository | {"branch_name": "fix"}, run).code == ""
    held = call(gate, "git__git_checkout", repository | {"branch_name": "fix"}, run).output
    assert git(tmp_path, "branch", "--show-current") == "main\n"
    assert gate.work(gate.approve(held))["state"] == "executed"
    assert git(tmp_path, "branch", "--show-current") == "fix\n"
    assert len(rows(gate, ToolSession)) == 1
