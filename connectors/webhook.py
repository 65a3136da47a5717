"""A POST that is signed as Standard Webhooks."""

import base64
import binascii
import json
import uuid
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from standardwebhooks import Webhook

from connectors.base import Call, Connector
from connectors.doubtful_replies import doubt_in
from connectors.network.client import TrackedTransport
from connectors.network.exchange import exchange
from connectors.outcomes import Blocked, Done, Outcome
from connectors.settings import Input, Settings
from formats.messages import Message
from formats.yaml_types import ExactText

SHORTEST_KEY_BYTES = 24


def message(event_type: str, data: dict[str, Any]) -> str:
    return json.dumps({"type": event_type, "timestamp": timezone.now().isoformat(), "data": data})


class WebhookSettings(Settings):
    secret: Annotated[
        ExactText,
        Input(
            gettext_lazy("Signing secret"),
            gettext_lazy("The receiver needs it too. To make one: echo whsec_$(openssl rand -base64 32)"),
            is_secret=True,
        ),
    ] = ""


class WebhookConnector(Connector):
    label = gettext_lazy("Signed webhook")
    settings = WebhookSettings
    has_tools = False

    def validate_credentials(self, credentials: Mapping[str, str]) -> None:
        super().validate_credentials(credentials)
        encoded = credentials.get("secret", "").removeprefix("whsec_").rstrip("=")
        try:
            key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        except binascii.Error:
            key = b""
        if len(key) < SHORTEST_KEY_BYTES:
            cause = _("Give whsec_ and the base64 of 24 or more random bytes: echo whsec_$(openssl rand -base64 32)")
            raise ValidationError({"secret": cause})

    def carries_key(self, call: Call) -> bool:
        return True

    async def send(self, transport: TrackedTransport, call: Call) -> Outcome:
        if call.location:  # A poll is signed too, so that the receiver can tell who asks.
            call = replace(call, key=f"poll-{uuid.uuid4()}")
        now = timezone.now()  # Receivers refuse an old signature, so each attempt is signed afresh.
        headers = {
            "Content-Type": "application/json",
            "Idempotency-Key": call.key,
            "webhook-id": call.key,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(self.connection.credentials["secret"]).sign(call.key, now, call.body),
        }
        if call.traceparent:
            headers["traceparent"] = call.traceparent
        if call.location:
            return await exchange(transport, "GET", call.location, headers)
        return await exchange(transport, "POST", self.connection.url, headers, content=call.body)

    async def probe(self, transport: TrackedTransport) -> Outcome:
        outcome = await self.send(transport, Call(key=f"test-{uuid.uuid4()}", body=message("connection.test", {})))
        if isinstance(outcome, Done) and outcome.reply and doubt_in(outcome.reply) == "web_page":
            return Blocked("web_page", Message("The target answered with a web page, perhaps one for signing in."))
        return Done(Message("It accepted a signed connection.test message.")) if isinstance(outcome, Done) else outcome
