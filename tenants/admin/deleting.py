"""What a row's delete page says: what keeps it, what goes with it, and what only loses it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.db import models
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from tenants.models import Configuration

MOST_NAMED = 10  # Of each model, because a kind can have years of proposals.

Rows = models.QuerySet[Any]


@dataclass
class Consequences:
    used_by: list[str]
    deleted: list[str]
    unlinked: list[str]
    is_on_record: bool  # No change of the configuration can free it.


def _named(request: HttpRequest, rows: Rows) -> list[str]:
    opts, count = rows.model._meta, rows.count()
    page = f"admin:{opts.app_label}_{opts.model_name}_change"
    listed = admin.site.get_model_admin(rows.model).get_queryset(request)
    lines: list[str] = []
    for row in rows[:MOST_NAMED]:
        link = format_html('<a href="{}">{}</a>', reverse(page, args=[row.pk]), row)
        has_page = listed.filter(pk=row.pk).exists()  # The kind behind a connection's tool calls has none.
        lines.append(format_html("{}: {}", capfirst(opts.verbose_name), link if has_page else row))
    if count > MOST_NAMED:
        lines.append(
            _("%(rows)s: %(count)d more") % {"rows": capfirst(opts.verbose_name_plural), "count": count - MOST_NAMED}
        )
    return lines


def _lines(request: HttpRequest, groups: Iterable[Rows]) -> list[str]:
    return [line for rows in groups for line in _named(request, rows)]


def consequences(request: HttpRequest, row: models.Model) -> Consequences:
    """Django's own account reads every proposal, and takes a row that has no delete page for a lack of permission."""
    protecting, cascading, linked = [], [], []
    relation: Any
    for relation in row._meta.get_fields(include_hidden=True):
        model: Any = relation.related_model
        if relation.concrete or not admin.site.is_registered(model):  # Rows without a page mean nothing to an admin.
            continue
        rows = model.objects.filter(**{relation.field.name: row})
        if relation.many_to_many:
            linked.append(rows)
        elif relation.on_delete is models.PROTECT:
            protecting.append(rows)
        elif relation.on_delete is models.CASCADE:
            cascading.append(rows)
    is_on_record = any(rows.exists() for rows in protecting if not issubclass(rows.model, Configuration))
    return Consequences(_lines(request, protecting), _lines(request, cascading), _lines(request, linked), is_on_record)
