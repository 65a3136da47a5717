"""Notifies each supervisor's phones and browsers. A notification only opens a page."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from django.conf import settings
from django.utils.text import Truncator
from django.utils.translation import get_language

from alerts import web_push
from alerts.channels.base import PersonalChannel
from alerts.models import AlertPreferences, Device
from alerts.summary import Section
from approvals.models import Subscription
from approvals.tenant_config import TenantConfig
from connectors.outcomes import CallError, Done

GONE = (404, 410)
MOST_LINES, LONGEST_LINE = 3, 150  # A message may have 4 KB.


def deliver(device: Device, title: str, body: str, url: str, tag: str) -> CallError | None:
    notification = {"title": title, "body": body, "navigate": url, "tag": tag, "lang": get_language()}
    if isinstance(outcome := web_push.notify(device, notification), Done):
        return None
    if outcome.status in GONE:
        device.delete()
    # The address came from a browser, so whatever answers there is not quoted.
    return replace(outcome, message=f"The push service answered {outcome.status}.") if outcome.status else outcome


class Push(PersonalChannel):
    def reaches(self, config: TenantConfig) -> Collection[int]:
        return config.supervisors.keys() & set(Device.objects.values_list("member", flat=True))

    def quiet_ends_at(self, subscription: Subscription, config: TenantConfig) -> datetime | None:
        return AlertPreferences.of(config.members[subscription.member_id or 0]).quiet_ends_at(config.tenant.timezone)

    def send(
        self, subscription: Subscription, title: str, sections: list[Section], config: TenantConfig
    ) -> CallError | None:
        member = config.members[subscription.member_id or 0]
        items = [item for section in sections for item in section.items]
        lines = [Truncator(line).chars(LONGEST_LINE) for line, _url in items[:MOST_LINES]]
        body = "\n".join(lines) if AlertPreferences.of(member).shows_details else ""
        url = settings.BASE_URL + sections[0].list_path if items[1:] else items[0][1]
        devices = Device.objects.filter(member=member.pk).select_related("member__user")
        errors = [deliver(each, title, body, url, config.tenant.slug) for each in devices if each.stands(config.tenant)]
        # Sending it again for one device would ring the others again.
        return errors[0] if errors and all(errors) else None
