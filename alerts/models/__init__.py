from alerts.models.personal import AlertPreferences, Device
from alerts.models.slack import SlackApp, SlackLink, SlackMessage, SlackStatus

__all__ = ["AlertPreferences", "Device", "SlackApp", "SlackLink", "SlackMessage", "SlackStatus"]
