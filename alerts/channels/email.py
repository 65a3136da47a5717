"""Mails each supervisor, in plain text."""

from collections.abc import Collection

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext as _

from alerts.channels.base import PersonalChannel
from alerts.summary import Section
from approvals.models import Subscription
from approvals.tenant_config import TenantConfig
from connectors.outcomes import CallError, NotTaken, Refused
from tenants import mail


def _body(sections: list[Section], config: TenantConfig) -> str:
    paragraphs = []
    for section in sections:
        paragraphs += [section.heading.upper(), *(f"{line}\n{url}" for line, url in section.items)]
        paragraphs += [_("See them all") + f"\n{section.rest}"] if section.rest else []
    choices = settings.BASE_URL + reverse("preferences", args=[config.tenant.slug])
    return "\n\n".join([*paragraphs, "-- \n" + _("Choose what you get:") + f" {choices}\n"])


class Email(PersonalChannel):
    queue = "mail"

    def reaches(self, config: TenantConfig) -> Collection[int]:
        return super().reaches(config) if settings.SENDS_MAIL else ()

    def send(
        self, subscription: Subscription, title: str, sections: list[Section], config: TenantConfig
    ) -> CallError | None:
        try:
            mail.send_now(config.members[subscription.member_id or 0].handle, title, _body(sections, config))
        except OSError as error:
            return (Refused if mail.is_permanent(error) else NotTaken)("mail", repr(error))
        return None
