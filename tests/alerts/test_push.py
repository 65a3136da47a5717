import json
import secrets
from datetime import UTC, datetime, time, timedelta

import http_ece
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.utils import timezone
from django.utils.http import urlsafe_base64_decode, urlsafe_base64_encode

from alerts import web_push
from alerts.models import AlertPreferences, Device
from approvals.models import Subscription
from tenants.models import User
from tests.admin.pages import one, rows
from tests.alerts.test_alerts import MEMBERS, announce
from tests.support.documents import refund
from tests.support.targets import HttpTarget, Reply


class Phone(HttpTarget):
    """A push service, and the browser behind it."""

    def __init__(self):
        super().__init__()
        self.key, self.secret = ec.generate_private_key(ec.SECP256R1()), secrets.token_bytes(16)

    def sign_up(self, browser, **changes):
        point = self.key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        keys = {"p256dh": urlsafe_base64_encode(point), "auth": urlsafe_base64_encode(self.secret)}
        return browser.post("/t/shop/devices", {"endpoint": f"{self.url}/send/1", **keys} | changes)

    @property
    def shown(self):
        opened = (http_ece.decrypt(each.body, private_key=self.key, auth_secret=self.secret) for each in self.requests)
        return [json.loads(each)["notification"] for each in opened]


@pytest.fixture
def shop(new_company):
    return new_company("shop", members=MEMBERS)


@pytest.fixture
def phone(shop):
    with Phone() as device:
        assert [device.sign_up(shop.browser()).status_code for _ in range(2)] == [204, 204]
        yield device


def test_a_push_decrypts_to_the_card_that_the_person_can_act_on(shop, phone):
    shop.submit(refund("900"))
    proposal = shop.submit(refund(customer_name="Example Books"))
    announce(shop)
    [shown], [request] = phone.shown, phone.requests
    assert (shown["title"], shown["body"], shown["navigate"]) == ("Shop: 1 new proposal", "", proposal["url"])
    token, key = (part.partition("=")[2] for part in request.headers["Authorization"].split(", "))
    public = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), urlsafe_base64_decode(key))
    assert jwt.decode(token, public, ["ES256"], audience=phone.url)["sub"].startswith("mailto:")
    assert (key, int(request.headers["TTL"]) > 0) == (web_push.public_key(), True)
    assert key in shop.browser().get("/t/shop/").text


def test_details_are_shown_only_by_choice_and_a_burst_opens_the_queue(shop, phone):
    shop.browser().post("/t/shop/preferences/", {"topics": ["new"], "shows_details": "on"})
    for _ in range(7):
        shop.submit(refund(customer_name="🌊" * 200))
    announce(shop)
    [shown] = phone.shown
    assert ("€129.90" in shown["body"], shown["navigate"].endswith("/t/shop/")) == (True, True)
    assert len(phone.requests[0].body) <= 4096


def test_quiet_hours_hold_a_push_back_until_they_end(shop, phone):
    shop.reconfigure(tenant=shop.document["tenant"] | {"timezone": "UTC"})
    start, end = (timezone.now() + timedelta(hours=hours) for hours in (-1, 1))
    shop.browser().post(
        "/t/shop/preferences/", {"topics": ["new"], "quiet_from": f"{start:%H:%M}", "quiet_until": f"{end:%H:%M}"}
    )
    shop.submit()
    announce(shop)
    assert phone.requests == []
    assert one(shop, Subscription, personal_type="push").not_before == end.replace(second=0, microsecond=0)
    shop.browser().post("/t/shop/preferences/", {"topics": ["new"]})
    announce(shop, skip_wait=False)
    assert len(phone.shown) == 1


@pytest.mark.parametrize(
    ("now", "ends_at"),
    [("03-29 20:59", None), ("03-29 21:00", "03-30 05:00"), ("03-30 04:59", "03-30 05:00"), ("03-30 05:00", None)],
)
def test_quiet_hours_go_by_the_tenants_clock_over_midnight_and_into_summer_time(monkeypatch, now, ends_at):
    def moment(text):
        return text and datetime.fromisoformat(f"2031-{text}").replace(tzinfo=UTC)

    monkeypatch.setattr(timezone, "now", lambda: moment(now))
    assert AlertPreferences(quiet_from=time(22), quiet_until=time(7)).quiet_ends_at("Europe/Budapest") == moment(
        ends_at
    )


def test_a_push_address_passes_the_guard(shop, phone, settings):
    settings.ALLOWED_NETWORKS = []
    shop.submit()
    announce(shop)
    assert (phone.requests, "not a public address" in one(shop, Subscription, personal_type="push").trouble) == (
        [],
        True,
    )


@pytest.mark.parametrize(
    "wrong", [{"endpoint": "http://push.example.com/1"}, {"endpoint": "x"}, {"p256dh": "AAAA"}, {"auth": "A"}]
)
def test_a_bad_subscription_is_refused(shop, phone, wrong):
    assert (phone.sign_up(shop.browser(), **wrong).status_code, len(rows(shop, Device))) == (422, 1)


def test_a_device_that_is_gone_is_forgotten(shop, phone):
    phone.script.append(Reply(410))
    shop.submit()
    announce(shop)
    assert rows(shop, Device) == []


@pytest.mark.parametrize(
    "end",
    [
        lambda shop, phone: shop.browser().post("/accounts/logout/"),
        lambda shop, phone: shop.browser().post(f"/t/shop/devices/{one(shop, Device).pk}", {"remove": ""}),
        lambda shop, phone: phone.sign_up(shop.browser("auditor")),
        lambda shop, phone: User.objects.update(sign_outs=1),
    ],
    ids=["signing out", "removing it", "another person", "every session ended"],
)
def test_pushes_end(shop, phone, end):
    end(shop, phone)
    shop.submit()
    announce(shop)
    assert phone.requests == []
