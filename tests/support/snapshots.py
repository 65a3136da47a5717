"""Applying a tenant file takes hundreds of statements. A test that starts from a known one gets its rows instead."""

import json
import time

from django.apps import apps
from django.db import connection

from mehet.tenantfile.applying import apply
from mehet.tenantfile.reading import parse
from tenants.models import Origin, Tenant, User

_rows = {}  # By the file as JSON: each table's statement, and its rows.


def _tables():
    models = apps.get_models(include_auto_created=True)
    models = [each for each in models if each is not Origin]  # A migration makes its row.
    return sorted(
        {each._meta.db_table for each in models if each._meta.app_label in ("tenants", "approvals", "agents", "alerts")}
    )


def _dump():
    quoted = connection.ops.quote_name
    with connection.cursor() as cursor:
        for table in _tables():
            cursor.execute(f"SELECT * FROM {table}")
            if rows := cursor.fetchall():
                columns = [quoted(column[0]) for column in cursor.description]
                yield f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join(['%s'] * len(columns))})", rows


def applied(document):
    """The tenant. Only the first of a test is copied, since later ones may share its accounts and its ids."""
    if not connection.in_atomic_block or Tenant.objects.exists() or User.objects.exists():
        return apply(parse(document))[0]
    if (key := json.dumps(document, default=str)) not in _rows:
        tenant = apply(parse(document))[0]
        _rows[key] = list(_dump())
        return tenant
    with connection.cursor() as cursor:
        for statement, rows in _rows[key]:
            cursor.executemany(statement, rows)
    now = time.time_ns() // 1000
    Tenant.objects.update(config_version=now, assessment_version=now)  # So that no cache of an earlier test is used.
    return Tenant.objects.get()
