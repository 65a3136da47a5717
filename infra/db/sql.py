"""Plain SQL for the few statements that every proposal goes through. Everything else uses the ORM.

The ORM takes longer to build one of these than the database takes to run it, and PostgreSQL would plan each afresh.
Like the ORM's queries, those on a tenant's table raise without a tenant in scope, and see only that tenant's rows.
"""

import itertools
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import BooleanField, CharField, IntegerField, Model, TextField
from django_scopes import ScopeError, get_scope
from psycopg import RawCursor

# Adding 0 rules out the indexes that start with the tenant, which a plan made for a young table would go on scanning.
OWN = "tenant_id + 0 = %s"
PLAIN_FIELDS = (CharField, TextField, IntegerField, BooleanField)  # Both databases take their values as they are.

M = TypeVar("M", bound=Model)


@lru_cache(maxsize=1024)
def _numbered(sql: str) -> str:
    numbers = itertools.count(1)
    return re.sub("%s", lambda _: f"${next(numbers)}", sql)


def run(sql: str, parameters: Sequence[Any]) -> Any:
    """The rows of a statement that returns some, and else how many it changed. It knows nothing of tenants."""
    db: Any = connections[DEFAULT_DB_ALIAS]
    db.close_if_health_check_failed()
    db.ensure_connection()
    if db.vendor == "postgresql":
        with db.wrap_database_errors:
            cursor = RawCursor(db.connection)  # Django's own cursor binds on the client, so nothing is prepared.
        return _result(db._prepare_cursor(cursor), _numbered(sql), parameters)
    by_number = {str(number): _for_sqlite(value, db) for number, value in enumerate(parameters, 1)}
    return _result(db._prepare_cursor(db.connection.cursor()), _numbered(sql), by_number)


@lru_cache(maxsize=64)
def _with_numbers(sql: str) -> tuple[str, list[str]]:
    names = list(dict.fromkeys(re.findall(r":(\w+)", sql)))
    return re.sub(r":(\w+)", lambda found: f"${names.index(found[1]) + 1}", sql), names


def run_named(sql: str, parameters: Mapping[str, Any]) -> Any:
    """As `run`, for a statement whose parameters are written `:name`."""
    numbered, names = _with_numbers(sql)
    return run(numbered, [parameters[name] for name in names])


def _result(cursor: Any, sql: str, parameters: Sequence[Any] | Mapping[str, Any]) -> Any:
    cursor.execute(sql, parameters)
    return cursor.fetchall() if sql.lstrip().startswith("SELECT") or "RETURNING" in sql else cursor.rowcount


def _for_sqlite(value: Any, db: Any) -> Any:
    if isinstance(value, datetime):
        return db.ops.adapt_datetimefield_value(value)
    return value.hex if isinstance(value, UUID) else value


def _tenant_id() -> int:
    if not isinstance(tenant_id := get_scope().get("tenant"), int):
        raise ScopeError("No tenant is in scope.")
    return tenant_id


@cache
def _reader(model: type[Model], names: tuple[str, ...]) -> tuple[str, list[Any]]:
    db, table = connections[DEFAULT_DB_ALIAS], model._meta.db_table
    fields: list[Any] = [model._meta.get_field(name) for name in names] or list(model._meta.concrete_fields)
    columns = [field.get_col(table) for field in fields]
    converters = [
        (index, convert, column)
        for index, column in enumerate(columns)
        for convert in (*db.ops.get_db_converters(column), *column.get_db_converters(db))
    ]
    listed = ", ".join(f'"{field.column}"' for field in fields)
    return f"SELECT {listed}", converters


def _where(model: type[Model], condition: str, parameters: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    if getattr(model, "is_tenant_owned", False):
        return f"WHERE {OWN} AND ({condition})", [_tenant_id(), *parameters]
    return f"WHERE {condition}", parameters


def values(
    model: type[Model], names: tuple[str, ...], condition: str, *parameters: Any, also: str = "", after: str = ""
) -> list[list[Any]]:
    db, (columns, converters) = connections[DEFAULT_DB_ALIAS], _reader(model, names)
    where, arguments = _where(model, condition, parameters)
    sql = f"{columns}{also and ', '}{also} FROM {model._meta.db_table} {where} {after}"
    rows = [list(row) for row in run(sql, arguments)]
    for row, (index, convert, column) in itertools.product(rows, converters):
        row[index] = convert(row[index], column, db)
    return rows


def select(model: type[M], condition: str, *parameters: Any, after: str = "") -> list[M]:
    return [model.from_db(DEFAULT_DB_ALIAS, (), row) for row in values(model, (), condition, *parameters, after=after)]


def select_locked(model: type[M], condition: str, *parameters: Any, first: str = "NULL") -> list[M]:
    """PostgreSQL works out `first` for each row before it locks that row, and then gives the row's latest version."""
    if connections[DEFAULT_DB_ALIAS].vendor != "postgresql":
        return select(model, condition, *parameters)
    rows = values(model, (), condition, *parameters, also=first, after="FOR NO KEY UPDATE")
    return [model.from_db(DEFAULT_DB_ALIAS, (), row[: len(model._meta.concrete_fields)]) for row in rows]


def exists(model: type[Model], condition: str, *parameters: Any) -> bool:
    return bool(values(model, ("id",), condition, *parameters, after="LIMIT 1"))


def _prepared(field: Any, value: Any, db: Any) -> Any:
    is_plain = value is None or (type(value) in (str, int, bool) and isinstance(field, PLAIN_FIELDS))
    return value if is_plain else field.get_db_prep_save(value, db)


@cache
def _writer(model: type[Model]) -> tuple[str, list[Any]]:
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    columns, marks = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
    return f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({marks}) RETURNING id", fields  # noqa: S608


def insert(row: Model) -> None:
    """It sends no signal."""
    db, (sql, fields) = connections[DEFAULT_DB_ALIAS], _writer(type(row))
    [(pk,)] = run(sql, [_prepared(field, getattr(row, field.attname), db) for field in fields])
    row.pk = row.pk or pk
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update(model: type[Model], changes: Mapping[str, Any], condition: str, *parameters: Any) -> int:
    db = connections[DEFAULT_DB_ALIAS]
    fields: dict[Any, Any] = {model._meta.get_field(name): value for name, value in changes.items()}
    assignments = ", ".join(f'"{field.column}" = %s' for field in fields)
    where, arguments = _where(model, condition, parameters)
    new = [_prepared(field, value, db) for field, value in fields.items()]
    return int(run(f"UPDATE {model._meta.db_table} SET {assignments} {where}", [*new, *arguments]))  # noqa: S608
