"""Ed25519, with a private key that comes from the secret key. Public keys are hex, and signatures base64."""

import base64
from functools import cache

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from django.conf import settings

from infra.encryption import key_for
from tenants.models import RetiredKey


@cache
def _private(secret: str) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(key_for("audit.chain", secret))


def public_key(secret: str = "") -> str:
    return _private(secret or settings.SECRET_KEY).public_key().public_bytes_raw().hex()


def sign(message: str) -> str:
    return base64.b64encode(_private(settings.SECRET_KEY).sign(message.encode())).decode()


def is_signed(message: str, signature: str, key: str) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(base64.b64decode(signature), message.encode())
    except (InvalidSignature, ValueError):
        return False
    return True


def retired_keys(endorsed_by: str) -> list[str]:
    stored = RetiredKey.objects.order_by("pk")
    return [key.pk for key in stored if is_signed(f"retired {key.pk}", key.endorsement, endorsed_by)]


def retire(old: str) -> None:
    for key in [*retired_keys(endorsed_by=old), old]:
        RetiredKey(key, sign(f"retired {key}")).save()
