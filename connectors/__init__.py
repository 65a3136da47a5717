"""The clients of outside systems. A new type of connection is a module here, and a line below."""

from connectors.base import Connector
from connectors.language_model import ModelConnector
from connectors.mcp import McpConnector
from connectors.rest import HttpConnector
from connectors.settings import Setting
from connectors.shopify import ShopifyConnector
from connectors.stripe import StripeConnector
from connectors.webhook import WebhookConnector
from connectors.zendesk import ZendeskConnector

CONNECTORS: dict[str, type[Connector]] = {
    "webhook": WebhookConnector,
    "mcp": McpConnector,
    "http": HttpConnector,
    "shopify": ShopifyConnector,
    "stripe": StripeConnector,
    "zendesk": ZendeskConnector,
    "model": ModelConnector,
}


def all_settings() -> dict[str, Setting]:
    """The settings of every type of connection, by name."""
    found: dict[str, Setting] = {}
    for connector in CONNECTORS.values():
        for name, setting in connector.settings.declared().items():
            first, own = found.setdefault(name, setting).field, setting.field
            if first is not own and (first.annotation, first.metadata) != (own.annotation, own.metadata):
                raise TypeError(f"Two connectors declare {name} differently. Share one type, or take another name.")
    return found


def secret_names() -> list[str]:
    return [name for name, setting in all_settings().items() if setting.input.is_secret]


def option_names() -> list[str]:
    return [name for name, setting in all_settings().items() if setting.is_option]


def address_names() -> list[str]:
    """The settings that say where secrets are sent."""
    return ["url", *(name for name, setting in all_settings().items() if setting.input.is_address)]
