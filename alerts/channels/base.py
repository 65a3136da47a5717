"""What every alert channel offers."""

from abc import ABC, abstractmethod
from typing import ClassVar

from alerts.summary import Section
from approvals.models import Subscription
from approvals.tenant_config import TenantConfig


class Channel(ABC):
    """A new channel extends `PersonalChannel` or `WebhookChannel`."""

    queue: ClassVar[str] = "background"

    @abstractmethod
    def send(self, subscription: Subscription, title: str, sections: list[Section], config: TenantConfig) -> str:
        """Returns what went wrong, if anything. The alert is then sent again later."""


class PersonalChannel(Channel):
    """Tells each supervisor about the topics that they have chosen."""

    def is_enabled(self) -> bool:
        return True
