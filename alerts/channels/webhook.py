"""The base of the channels that an admin adds, each with a secret address that takes JSON."""

import json
from abc import abstractmethod
from typing import Any, ClassVar

from django_stubs_ext import StrOrPromise

from alerts.channels.base import Channel
from alerts.summary import Section
from approvals.models import AlertChannel, Subscription
from approvals.tenant_config import TenantConfig
from connectors.base import Call, Connector
from connectors.network.client import TrackedTransport
from connectors.network.exchange import exchange
from connectors.outcomes import Done, Outcome
from tenants.models import Connection


class _Poster(Connector):
    """A connector guards the address, keeps the timeout and hides the secret in errors."""

    def carries_key(self, call: Call) -> bool:
        return False

    async def send(self, transport: TrackedTransport, call: Call) -> Outcome:
        headers = {"Content-Type": "application/json"}
        return await exchange(transport, "POST", self.connection.credentials["url"], headers, content=call.body)

    async def probe(self, transport: TrackedTransport) -> Outcome:
        raise NotImplementedError("A channel is tested by posting to it.")


class WebhookChannel(Channel):
    label: ClassVar[StrOrPromise]
    address_help: ClassVar[StrOrPromise]  # A sentence that says where an admin finds the address.

    @abstractmethod
    def message(self, title: str, sections: list[Section]) -> dict[str, Any]:
        """Agents wrote parts of the lines, so they must be escaped. A test message has no sections."""

    def send(self, subscription: Subscription, title: str, sections: list[Section], config: TenantConfig) -> str:
        return self.post(subscription.channel, title, sections) if subscription.channel else ""

    def post(self, row: AlertChannel, title: str, sections: list[Section]) -> str:
        """Returns what went wrong, if anything."""
        poster = _Poster(Connection(encrypted_credentials=row.encrypted_credentials))
        outcome = poster.act(Call(body=json.dumps(self.message(title, sections))))
        return "" if isinstance(outcome, Done) else outcome.message
