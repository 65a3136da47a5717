"""Verifies the messages that Mehet posts to an agent, which are signed as Standard Webhooks."""

import base64
import hmac
import json
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from mehet_client.errors import BadSignature
from mehet_client.proposal import Proposal
from mehet_client.records import read

TOLERANCE_SECONDS = 300  # Mehet signs each attempt afresh, so an older signature is a replay.
ABOUT_A_PROPOSAL = ("proposal.settled", "proposal.question")


class Headers(Protocol):
    """The headers of most web frameworks are not a Mapping, but all have this method."""

    def items(self) -> Iterable[tuple[str, Any]]: ...


@dataclass(frozen=True)
class Callback:
    id: str  # The same in every delivery of one message.
    type: str
    proposal: Proposal | None  # None for other types, such as the connection.test that an admin can send.


def signature(secret: str, message_id: str, timestamp: str, body: bytes) -> str:
    encoded = secret.strip().removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise ValueError("The secret must be that of the callback's connection: whsec_ and then base64.")
    signed = f"{message_id}.{timestamp}.".encode(errors="replace") + body
    return "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()


def verify_callback(body: bytes | str, headers: Headers, secret: str) -> Callback:
    """Takes the request's body just as it arrived. Raises BadSignature unless Mehet signed it a moment ago."""
    if not isinstance(body, bytes | bytearray | str):
        raise TypeError("Pass the raw body. The signature does not cover JSON that was parsed.")
    content = body.encode(errors="replace") if isinstance(body, str) else bytes(body)
    given = {name.lower(): str(value) for name, value in headers.items()}
    message_id, timestamp, offered = (given.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature"))
    expected = signature(secret, message_id, timestamp, content)
    if not (message_id and timestamp and offered):
        raise BadSignature("The header webhook-id, webhook-timestamp or webhook-signature is missing.")
    if not any(each.isascii() and hmac.compare_digest(each, expected) for each in offered.split()):
        raise BadSignature("The signature does not match the body and the secret.")
    if not timestamp.isdecimal() or abs(time.time() - float(timestamp)) > TOLERANCE_SECONDS:
        raise BadSignature("The timestamp is more than five minutes from this machine's clock.")
    message = json.loads(content)
    proposal = read(Proposal, message["data"]) if message["type"] in ABOUT_A_PROPOSAL else None
    return Callback(message_id, message["type"], proposal)
