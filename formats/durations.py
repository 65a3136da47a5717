"""Lengths of time in the reader's words."""

from datetime import timedelta

from babel.numbers import format_decimal
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from formats.money import current_locale


def span_of(span: timedelta) -> str:
    minutes = max(round(span.total_seconds() / 60), 1)
    if minutes < 60:
        return _("%d min") % minutes
    hours = round(minutes / 60)
    if hours < 24:
        return _("%d h") % hours
    return ngettext("%d day", "%d days", round(hours / 24)) % round(hours / 24)


def lasting(time: timedelta | None) -> str:
    if time is None:
        return "—"
    seconds = time.total_seconds()
    if seconds < 1:
        return _("%d ms") % round(seconds * 1000) if seconds >= 0.001 else _("<1 ms")
    return _("%s s") % format_decimal(round(seconds, 1), locale=current_locale()) if seconds < 90 else span_of(time)
