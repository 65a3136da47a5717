"""Makes a form count once, though a double click or a reload sends it again. Each drawn form has a random `_once`."""

import json

from django.core.cache import cache
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

REMEMBERED_SECONDS = 30 * 24 * 3600  # Longer than a session, so a tab that is reloaded late is still known.


def fingerprint(request: HttpRequest, purpose: str) -> bytes:
    """It covers the values too, since a form that someone went back to and changed is a new request."""
    values = sorted(pair for pair in request.POST.lists() if pair[0] != "csrfmiddlewaretoken")
    sent = json.dumps([request.session.session_key, request.path, values])
    return salted_hmac(f"mehet.once.{purpose}", sent, algorithm="sha256").digest()


def key_of(request: HttpRequest) -> str:
    return f"once-{fingerprint(request, 'key').hex()}"


def was_sent(request: HttpRequest) -> bool:
    return cache.has_key(key_of(request))


def note_sent(request: HttpRequest) -> bool:
    """Says whether this is the first time."""
    return cache.add(key_of(request), True, REMEMBERED_SECONDS)
