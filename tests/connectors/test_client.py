import gzip
import socket
import threading
from contextlib import suppress

import pytest

from connectors.base import Call
from connectors.network.client import LARGEST_REPLY
from connectors.outcomes import Ambiguous, Blocked, Done
from infra import encryption
from tenants.models import Connection
from tests.support.documents import SECRET
from tests.support.targets import HANG, HttpTarget, Reply

pytestmark = pytest.mark.django_db
CALL = Call(key="key", tool="pay", body="{}")


def connector(url, type="webhook", timeout=20):
    stored = encryption.encrypt({"secret": SECRET}) if type == "webhook" else ""
    return Connection(type=type, url=url, timeout_seconds=timeout, encrypted_credentials=stored).connector


@pytest.mark.parametrize("type", ["webhook", "mcp"])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433"])
def test_loopback_is_refused_however_it_is_spelt_and_the_refusal_names_the_variable(hook, settings, type, host):
    settings.ALLOWED_NETWORKS = []
    outcome = connector(hook.url.replace("127.0.0.1", host), type).act(CALL)
    assert (outcome.__class__, outcome.code) == (Blocked, "address_refused")
    assert "MEHET_ALLOWED_NETWORKS" in outcome.message
    assert hook.requests == []


def test_an_allowed_network_is_reached_directly_whatever_proxy_is_set(hook, monkeypatch):
    with HttpTarget() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert connector(hook.url).act(CALL) == Done({"reference": "R-1"})
        assert proxy.requests == []


@pytest.mark.parametrize("type", ["webhook", "mcp"])
@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_no_redirect_is_followed(hook, type, status):
    hook.answer = lambda request: Reply(status, {}, {"Location": f"{hook.url}/elsewhere"})
    outcome = connector(f"{hook.url}/here", type).act(CALL)
    assert str(status) in outcome.message
    assert {request.path for request in hook.requests} == {"/here"}


def test_a_silent_target_times_out(hook):
    hook.script.append(HANG)
    outcome = connector(hook.url, timeout=1).act(CALL)
    assert outcome == Ambiguous("timeout", "The request was sent, but no answer came within 1 s.")


def test_a_reply_that_drips_cannot_outlast_the_time_out():
    done = threading.Event()

    def drip(listener):
        with suppress(OSError), listener.accept()[0] as peer:
            peer.recv(65536)
            peer.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 200\r\n\r\n")
            while not done.wait(0.1):
                peer.sendall(b" ")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, args=[listener], daemon=True).start()
        outcome = connector(f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=1).act(CALL)
        done.set()
    assert (type(outcome), outcome.code) == (Ambiguous, "timeout")


def test_a_reply_is_kept_up_to_the_limit_and_beyond_it_only_its_status_counts(hook):
    fits = "x" * (LARGEST_REPLY - 2)
    hook.script.extend([Reply(200, fits), Reply(200, fits + "x")])
    assert connector(hook.url).act(CALL) == Done(fits)
    assert connector(hook.url).act(CALL) == Done(None)


def test_a_compressed_reply_is_not_unpacked(hook):
    hook.script.append(Reply(200, gzip.compress(b'"' + b"x" * 2 * LARGEST_REPLY + b'"'), {"Content-Encoding": "gzip"}))
    assert connector(hook.url).act(CALL) == Done(None)


def test_a_credential_that_the_target_echoes_is_hidden(hook):
    hook.script.extend([Reply(200, {"used": [SECRET]}), Reply(400, f"Bad {SECRET}".encode())])
    assert connector(hook.url).act(CALL) == Done({"used": ["[hidden]"]})
    assert connector(hook.url).act(CALL).message == "The target answered 400: Bad [hidden]"


def test_nothing_is_sent_with_credentials_stored_under_another_secret_key(hook, settings):
    stored = connector(hook.url)
    settings.SECRET_KEY = "another key of thirty-two characters"
    assert "MEHET_SECRET_KEY" in stored.act(CALL).message
    assert hook.requests == []
