"""The ways by which an alert is sent. A new one is a module here, and a line below."""

from alerts.channels.base import Channel, PersonalChannel
from alerts.channels.email import Email
from alerts.channels.push import Push
from alerts.channels.slack import Slack
from alerts.channels.teams import Teams
from alerts.channels.webhook import WebhookChannel

# The names are stored. That of a webhook channel is also its section of the tenant file.
CHANNELS: dict[str, Channel] = {
    "email": Email(),
    "push": Push(),
    "slack": Slack(),
    "teams_channels": Teams(),
}


def personal_channels() -> dict[str, PersonalChannel]:
    return {name: channel for name, channel in CHANNELS.items() if isinstance(channel, PersonalChannel)}


def webhook_channels() -> dict[str, WebhookChannel]:
    return {name: channel for name, channel in CHANNELS.items() if isinstance(channel, WebhookChannel)}
