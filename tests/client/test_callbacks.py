import json
from datetime import UTC, datetime, timedelta

import pytest
from standardwebhooks import Webhook

from mehet_client import BadSignature, Callback, verify_callback
from mehet_client.testing import FakeMehet
from tests.support.documents import SECRET

BODY = json.dumps({"type": "connection.test", "data": {"ő": 1}}, ensure_ascii=False)


def signed(minutes=0, secret=SECRET):
    at = datetime.now(UTC) + timedelta(minutes=minutes)
    signature = Webhook(secret).sign("m-1", at, BODY)
    return {"Webhook-Id": "m-1", "Webhook-Timestamp": str(int(at.timestamp())), "Webhook-Signature": signature}


def test_a_message_of_the_reference_library_is_accepted_among_other_signatures():
    headers = signed()
    headers["Webhook-Signature"] = f"v2,other v1,é {headers['Webhook-Signature']}"
    for body, secret in [(BODY, SECRET), (BODY.encode(), SECRET.removeprefix("whsec_").rstrip("="))]:
        assert verify_callback(body, headers, secret) == Callback("m-1", "connection.test", None)


def test_a_message_that_is_forged_changed_or_replayed_is_refused():
    for body, headers, words in [
        (BODY + " ", signed(), "does not match"),
        (BODY, signed(secret=FakeMehet.secret), "does not match"),
        (BODY, signed() | {"Webhook-Id": "m-2"}, "does not match"),
        (BODY, signed() | {"Webhook-Timestamp": "nan"}, "does not match"),
        (BODY, signed(minutes=-10), "five minutes"),
        (BODY, signed(minutes=10), "five minutes"),
        (BODY, {}, "missing"),
    ]:
        with pytest.raises(BadSignature, match=words):
            verify_callback(body, headers, SECRET)


def test_the_receivers_own_mistakes_do_not_look_like_forgeries():
    for secret in ("", "whsec_", "not base64!"):
        with pytest.raises(ValueError, match="secret"):
            verify_callback(BODY, signed(), secret)
    with pytest.raises(TypeError, match="raw body"):
        verify_callback(json.loads(BODY), signed(), SECRET)
