from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from alerts.models import SlackApp
from approvals.models import AlertChannel


def validate_channel(row: AlertChannel) -> None:
    if row.channel and row.type != "slack":
        raise ValidationError({"channel": _("Only a channel of the type Slack takes it.")})
    if row.channel and not SlackApp.objects.exists():
        raise ValidationError({"channel": _("Set up the Slack app first.")})
