"""Stripe's preview of a change, as words for the card."""

import time
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from formats import money


def _at_once(charges: dict[str, Any], when: str) -> str:
    if "due" not in charges:
        return _("A second approval on the day, once the charge is known")
    due, credit = (money.display(charges[name], charges["currency"]) for name in ("due", "credit"))
    if Decimal(charges["due"]):
        sentence = _("%(amount)s invoiced %(when)s") if charges["is_invoiced"] else _("%(amount)s charged %(when)s")
        return sentence % {"amount": due, "when": when}
    if Decimal(charges["credit"]):
        return _("%(amount)s credited %(when)s") % {"amount": credit, "when": when}
    return _("Nothing charged %s") % when


def _afterwards(charges: dict[str, Any]) -> str:
    if "then" not in charges:
        return _("then it ends as planned")
    count, interval = charges["every"]
    sentence = {
        "day": ngettext("then %(amount)s a day", "then %(amount)s every %(count)d days", count),
        "week": ngettext("then %(amount)s a week", "then %(amount)s every %(count)d weeks", count),
        "month": ngettext("then %(amount)s a month", "then %(amount)s every %(count)d months", count),
        "year": ngettext("then %(amount)s a year", "then %(amount)s every %(count)d years", count),
    }[interval]
    return sentence % {"amount": money.display(charges["then"], charges["currency"]), "count": count}


def summary(checks: Mapping[str, Any]) -> str:
    facts = checks.get("subscription") or {}
    if not (charges := facts.get("charges")):
        return ""
    if "ends" not in charges:
        when = _("on that day") if facts["starts"] > time.time() else _("today")
        return f"{_at_once(charges, when)}, {_afterwards(charges)}"
    if charges["ends"]:
        return _("Ends on %s") % date_format(date.fromisoformat(charges["ends"]), _("j M Y"))
    return _("Renews as before") if charges["ends"] is None else _("Ends with that day’s billing period")


def worth(checks: Mapping[str, Any]) -> tuple[Decimal, str] | None:
    charges = (checks.get("subscription") or {}).get("charges") or {}
    amount = max(Decimal(charges.get(name, 0)) for name in ("due", "credit"))
    return (amount, charges["currency"]) if amount else None
