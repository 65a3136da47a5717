"""Encrypts credentials under a key that comes from the secret key, which is not in the database."""

import base64
import json
from functools import cache

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.utils.crypto import salted_hmac


class Unreadable(Exception):
    pass


@cache
def key_for(purpose: str, secret: str) -> bytes:
    return salted_hmac(f"mehet.{purpose}", "", secret=secret, algorithm="sha256").digest()


def _fernet(secret: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(key_for("credentials", secret or settings.SECRET_KEY)))


def encrypt(values: dict[str, str]) -> str:
    return _fernet("").encrypt(json.dumps(values).encode()).decode()


def decrypt(token: str, secret: str = "") -> dict[str, str]:
    try:
        return dict(json.loads(_fernet(secret).decrypt(token)))
    except InvalidToken:
        raise Unreadable(
            "The credentials were stored under another secret key. "
            "Give every process the same MEHET_SECRET_KEY, or enter the credentials again."
        ) from None
