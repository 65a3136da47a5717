"""Web Push: RFC 8030, with the encryption of RFC 8291 and the signature of RFC 8292."""

import json
import time
from email.utils import parseaddr
from functools import cache
from typing import Any

import http_ece
import httpx2
import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from django.conf import settings
from django.utils.http import urlsafe_base64_encode

from alerts.models import Device
from alerts.posting import post
from connectors.outcomes import Outcome
from infra.encryption import key_for

KEPT_SECONDS = 12 * 3600  # How long the push service keeps a message for a phone that is off.
SIGNED_SECONDS = 3600


@cache
def _signing_key(secret: str) -> ec.EllipticCurvePrivateKey:
    """It follows from the secret key, so every process has the same with nothing stored."""
    return ec.derive_private_key((int.from_bytes(key_for("web-push", secret)) >> 1) + 1, ec.SECP256R1())


def public_key() -> str:
    point = _signing_key(settings.SECRET_KEY).public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return urlsafe_base64_encode(point)


def _authorization(endpoint: str) -> str:
    url = httpx2.URL(endpoint)
    is_https = settings.BASE_URL.startswith("https:")
    contact = settings.BASE_URL if is_https else f"mailto:{parseaddr(settings.DEFAULT_FROM_EMAIL)[1]}"
    claims = {"aud": f"{url.scheme}://{url.netloc.decode()}", "exp": int(time.time()) + SIGNED_SECONDS, "sub": contact}
    return f"vapid t={jwt.encode(claims, _signing_key(settings.SECRET_KEY), 'ES256')}, k={public_key()}"


def notify(device: Device, notification: dict[str, Any]) -> Outcome:
    """The message has the declarative form, which lets Safari open its link without the service worker."""
    content = http_ece.encrypt(
        json.dumps({"web_push": 8030, "notification": notification}, ensure_ascii=False).encode(),
        private_key=ec.generate_private_key(ec.SECP256R1()),
        dh=bytes(device.public_key),
        auth_secret=bytes(device.auth_secret),
    )
    headers = {"Authorization": _authorization(device.endpoint), "TTL": str(KEPT_SECONDS), "Urgency": "high"}
    headers |= {"Content-Encoding": "aes128gcm", "Content-Type": "application/octet-stream"}
    return post(device.endpoint, content, headers, [device.endpoint])
