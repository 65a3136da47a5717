"""The installation's OpenID Connect provider, and whether a session came through it."""

from typing import Any

from django.conf import settings
from django.contrib.sessions.backends.base import SessionBase

ID = "sso"
SESSION_KEY = "used_single_sign_on"


def name() -> str:
    """It is empty if there is no provider."""
    apps: Any = settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"]
    return str(apps[0]["name"]) if apps else ""


def was_used(session: SessionBase, user_id: int | None) -> bool:
    return bool(session.get(SESSION_KEY, 0) == user_id)
