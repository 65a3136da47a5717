"""Finds a request's session and account as Django does, but by prepared statements. Every click needs both."""

from typing import Any

from allauth.account import auth_backends
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.utils import timezone

from tenants import statements
from tenants.models import User


class SessionStore(db.SessionStore):
    def load(self) -> dict[str, Any]:
        key, now = self.session_key, timezone.now()
        found = statements.values(Session, ("session_data",), "session_key = %s AND expire_date > %s", key, now)
        return self.decode(found[0][0]) if found else super().load()


class AuthenticationBackend(auth_backends.AuthenticationBackend):  # type: ignore[misc]
    def get_user(self, user_id: int) -> User | None:
        return next(iter(statements.select(User, "id = %s AND is_active", user_id)), None)
