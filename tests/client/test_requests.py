"""What the client does with networks and proxies that fail. The clock is simulated, so no test sleeps."""

import json
import pickle
import ssl
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx2
import pytest
from opentelemetry.sdk.trace import TracerProvider

from mehet_client import ApiError, AsyncMehet, Forbidden, Mehet, RateLimited, StillOpen, Unauthorized, Unavailable
from mehet_client.testing import FakeMehet
from tests.client.support import blocking, payload, through

PENDING = FakeMehet().client().propose("refund", payload()).raw
EXECUTED = PENDING | {"state": "executed", "settled": True}
REFUSED, RESET = httpx2.ConnectError("Connection refused"), httpx2.ReadError("Connection reset")


def problem(status, **headers):
    headers = {"Content-Type": "application/problem+json"} | {n.replace("_", "-"): v for n, v in headers.items()}
    return httpx2.Response(status, json={"detail": "The server's words."}, headers=headers)


class Network:
    """Gives its replies in turn, and then repeats the last."""

    def __init__(self):
        self.now, self.replies, self.requests, self.times, self.holds = 0, [], [], [], True

    def sleep(self, seconds):
        self.now += seconds

    def __call__(self, request):
        self.requests.append(request)
        self.times.append(self.now)
        reply = self.replies[min(len(self.requests), len(self.replies)) - 1]
        if isinstance(reply, Exception):
            raise reply
        if reply is PENDING and self.holds:
            self.now += float(request.url.params.get("wait", 0))
        return httpx2.Response(200, json=reply) if isinstance(reply, dict) else reply

    def client(self, *replies, **options):
        self.replies = replies
        return through(self, **options)


@pytest.fixture
def network(monkeypatch):
    network = Network()
    monkeypatch.setattr("mehet_client.retries.monotonic", lambda: network.now)
    monkeypatch.setattr("mehet_client.clients.sleep", network.sleep)
    return network


def test_retries_send_the_same_key_and_body_and_follow_retry_after(network):
    gateway = httpx2.Response(502, text="<html>Bad Gateway</html>")
    mehet = network.client(
        problem(429, Retry_After="7"), REFUSED, RESET, gateway, problem(503, Retry_After="soon"), PENDING
    )
    assert mehet.propose("refund", payload()).id == PENDING["id"]
    assert len({(request.headers["Idempotency-Key"], request.content) for request in network.requests}) == 1
    assert (len(network.requests), network.times[:2]) == (6, [0, 7])


@pytest.mark.parametrize(
    "wait", ["3600", format_datetime(datetime.now(UTC) + timedelta(days=1))], ids=["seconds", "date"]
)
def test_a_retry_after_beyond_the_deadline_raises_at_once(network, wait):
    with pytest.raises(RateLimited) as raised:
        network.client(problem(429, Retry_After=wait)).kinds()
    assert (raised.value.retry_after >= 3600, network.times) == (True, [0])


@pytest.mark.parametrize(("first", "may_have_arrived"), [(REFUSED, False), (RESET, True), (problem(504), True)])
def test_giving_up_tells_whether_it_may_have_arrived_and_under_which_key(network, first, may_have_arrived):
    with pytest.raises(Unavailable, match="No response from") as raised:
        network.client(first, REFUSED).propose("refund", payload())
    error = pickle.loads(pickle.dumps(raised.value))  # Task queues do this to errors.
    assert (error.may_have_arrived, error.idempotency_key) == (
        may_have_arrived,
        network.requests[0].headers["Idempotency-Key"],
    )
    assert network.now == pytest.approx(60)
    assert len(network.requests) < 40


def bad_certificate():
    error = httpx2.ConnectError("Certificate verify failed")
    error.__cause__ = ssl.SSLCertVerificationError()
    return error


@pytest.mark.parametrize(
    ("reply", "error", "words"),
    [
        (problem(401), Unauthorized, "The server's words"),
        (problem(403), Forbidden, "The server's words"),
        (httpx2.Response(404, text="No such page"), ApiError, "Check the URL"),
        (httpx2.Response(200, text="<html>Sign in</html>"), ApiError, "Check the URL"),
        (httpx2.Response(301, headers={"Location": "https://127.0.0.1/"}), ApiError, "redirects to https"),
        (bad_certificate(), ApiError, "Certificate"),
    ],
)
def test_what_a_retry_cannot_mend_is_raised_at_once(network, reply, error, words):
    with pytest.raises(error, match=words) as raised:
        network.client(reply).wait(PENDING["id"])
    assert (type(raised.value), len(network.requests)) == (error, 1)


def test_a_wait_outlasts_an_outage_that_is_longer_than_other_calls_retry(network):
    assert network.client(PENDING, RESET, *[REFUSED] * 100, EXECUTED).wait(PENDING["id"]).state == "executed"
    assert network.now > 200


def test_a_wait_is_split_into_long_polls_that_end_at_its_timeout(network):
    with pytest.raises(StillOpen) as raised:
        network.client(PENDING).wait(PENDING["id"], timeout=120).require_executed()
    assert [float(request.url.params["wait"]) for request in network.requests] == [50, 50, 20]
    assert [request.extensions["timeout"]["read"] for request in network.requests] == [80, 80, 50]
    assert pickle.loads(pickle.dumps(raised.value)).proposal.state == "pending"


def test_a_wait_that_ends_in_an_outage_does_not_guess_the_state(network):
    with pytest.raises(Unavailable):
        network.client(PENDING, REFUSED).wait(PENDING["id"], timeout=120)
    assert network.now == pytest.approx(120)


def test_a_server_that_holds_no_request_is_asked_once_a_second(network):
    network.holds = False
    network.client(PENDING).wait(PENDING["id"], timeout=3)
    assert network.times == [0, 1, 2, 3]


def test_fields_and_states_of_a_later_server_are_tolerated(network):
    later = PENDING | {"state": "parked", "priority": 1, "flags": [{"code": "new", "message": "New.", "level": 2}]}
    proposal = network.client(later).get(PENDING["id"])
    assert (proposal.raw["priority"], proposal.flags[0].code, "is parked" in proposal.summary) == (1, "new", True)
    with pytest.raises(StillOpen):
        proposal.require_executed()


@pytest.mark.parametrize("flavour", [Mehet, AsyncMehet])
def test_the_current_span_is_sent_unless_a_traceparent_is_given(network, flavour):
    given = f"00-{'a' * 32}-{'b' * 16}-01"
    with blocking(network.client(PENDING, flavour=flavour)) as mehet:
        mehet.propose("refund", payload())
        with TracerProvider().get_tracer("test").start_as_current_span("tool") as span:
            mehet.propose("refund", payload())
            mehet.propose("refund", payload(), traceparent=given)
    current = f"00-{span.context.trace_id:032x}-{span.context.span_id:016x}-{span.context.trace_flags:02x}"
    assert [request.headers.get("traceparent") for request in network.requests] == [None, current, given]


def test_text_that_is_not_unicode_reaches_the_server_to_be_named(network):
    network.client(PENDING).propose("refund", payload(reason="ő\ud800"))
    assert json.loads(network.requests[0].content.decode())["payload"]["reason"] == "ő\ud800"


def test_the_address_and_the_key_come_from_the_environment(network, monkeypatch):
    monkeypatch.setenv("MEHET_URL", "http://127.0.0.1/mehet/api/v1/")
    monkeypatch.setenv("MEHET_KEY", "the-key\n")
    network.client({"items": []}, url=None, key=None).kinds()
    [request] = network.requests
    assert (request.url.path, request.headers["Authorization"]) == ("/mehet/api/v1/kinds", "Bearer the-key")


@pytest.mark.parametrize(
    ("url", "key", "words"),
    [
        ("", "k", "MEHET_URL"),
        ("http://127.0.0.1", "", "MEHET_KEY"),
        ("127.0.0.1", "k", "https://"),
        ("http://127.0.0.1", "…", "key"),
    ],
)
def test_a_missing_or_malformed_setting_is_named(network, url, key, words):
    with pytest.raises(ValueError, match=words):
        network.client(url=url, key=key)
