"""The base of the channels that an admin adds, each with a secret address that takes JSON."""

import json
from abc import abstractmethod
from typing import Any, ClassVar

from django_stubs_ext import StrOrPromise

from alerts.channels.base import Channel
from alerts.posting import post
from alerts.summary import Section
from approvals.models import AlertChannel, Subscription
from approvals.tenant_config import TenantConfig
from connectors.outcomes import Blocked, CallError
from connectors.redaction import keys_in
from infra import encryption


class WebhookChannel(Channel):
    label: ClassVar[StrOrPromise]
    address_help: ClassVar[StrOrPromise]  # A sentence that says where an admin finds the address.

    @abstractmethod
    def message(self, title: str, sections: list[Section]) -> dict[str, Any]:
        """Agents wrote parts of the lines, so they must be escaped. A test message has no sections."""

    def send(
        self, subscription: Subscription, title: str, sections: list[Section], config: TenantConfig
    ) -> CallError | None:
        return self.post(subscription.channel, title, sections) if subscription.channel else None

    def post(self, row: AlertChannel, title: str, sections: list[Section]) -> CallError | None:
        try:
            url = row.url
        except encryption.Unreadable as error:
            return Blocked("credentials_unreadable", str(error))
        content = json.dumps(self.message(title, sections), ensure_ascii=False).encode()
        outcome = post(url, content, {"Content-Type": "application/json; charset=utf-8"}, [url, *keys_in(url)])
        return outcome if isinstance(outcome, CallError) else None
