"""Agents' keys. They are long and random, so a fast hash protects them as well as a slow one."""

import base64
import hashlib
import secrets
import time
from functools import lru_cache

from django.utils import timezone
from django_scopes import scopes_disabled

from agents.models import Agent, Key
from infra.db import sql

SHORTEST = 32
HOW_TO_SIGN_IN = "Send a valid agent key as “Authorization: Bearer <key>”."
VERSION = """
    SELECT config_version FROM agents_key JOIN tenants_tenant ON tenants_tenant.id = tenant_id
    WHERE digest = %s AND revoked_at IS NULL
"""


def new_secret() -> str:
    return secret_from(secrets.token_bytes(32))


def secret_from(random: bytes) -> str:
    return "mehet_" + base64.urlsafe_b64encode(random).decode().rstrip("=")


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def set_secret(key: Key, secret: str) -> None:
    key.digest, key.ending = digest_of(secret), secret[-4:]


def revoke(key: Key) -> None:
    key.revoked_at = key.revoked_at or timezone.now()
    key.save(update_fields=["revoked_at"])


@lru_cache(maxsize=4096)
def _holder(digest: str, config_version: int, minute: int) -> Agent | None:
    """Runs once a minute for each key in use, which is how exact its last use is."""
    with scopes_disabled():  # The key is what names the tenant.
        key = Key.objects.filter(digest=digest, agent__is_active=True).select_related("agent__tenant").first()
        if key is None:
            return None
        Key.objects.filter(pk=key.pk).update(last_used_at=timezone.now())
    return key.agent


def this_minute() -> int:
    return int(time.time()) // 60


def authenticate(secret: str) -> Agent | None:
    """The row is shared between requests: never change it."""
    digest = digest_of(secret.strip())
    found = sql.run(VERSION, [digest]) if secret else None
    return _holder(digest, found[0][0], this_minute()) if found else None


def secret_in(authorization: str) -> str:
    scheme, _space, secret = authorization.partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""
