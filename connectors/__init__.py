"""The clients of outside systems. A new type of connection is a module here, and a line below."""

from connectors.base import Connector
from connectors.language_model import ModelConnector
from connectors.mcp import McpConnector
from connectors.rest import HttpConnector
from connectors.stripe import StripeConnector
from connectors.webhook import WebhookConnector
from connectors.zendesk import ZendeskConnector

CONNECTORS: dict[str, type[Connector]] = {
    "webhook": WebhookConnector,
    "mcp": McpConnector,
    "http": HttpConnector,
    "stripe": StripeConnector,
    "zendesk": ZendeskConnector,
    "model": ModelConnector,
}
CREDENTIALS = tuple(dict.fromkeys(name for connector in CONNECTORS.values() for name in connector.credential_names))
