"""What every alert channel offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from datetime import datetime
from typing import ClassVar

from alerts.summary import Section
from approvals.models import Subscription
from approvals.tenant_config import TenantConfig
from connectors.outcomes import CallError


class Channel(ABC):
    """A new channel extends `PersonalChannel` or `WebhookChannel`."""

    queue: ClassVar[str] = "background"

    @abstractmethod
    def send(
        self, subscription: Subscription, title: str, sections: list[Section], config: TenantConfig
    ) -> CallError | None:
        """After `Refused` or `Blocked` the alert is given up. After any other error it is sent again later."""

    def quiet_ends_at(self, subscription: Subscription, config: TenantConfig) -> datetime | None:
        return None


class PersonalChannel(Channel):
    """Tells each supervisor about the topics that they have chosen."""

    def reaches(self, config: TenantConfig) -> Collection[int]:
        return config.supervisors.keys()
