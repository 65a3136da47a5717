"""What a thread needs around its work: a tenant in scope, and its database connection given back."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from django import db
from django_scopes import scope

from infra import logs
from infra.db.errors import DATABASE_DOWN

logger = logging.getLogger(__name__)


def release_database() -> None:
    """Gives a pooled connection back, and drops a broken one."""
    if not db.connection.in_atomic_block:
        db.close_old_connections()


def scoped_to(tenant_id: int | None) -> AbstractContextManager[object]:
    """Without a tenant, nothing is in scope. django-scopes would take None to mean every tenant."""
    return nullcontext() if tenant_id is None else scope(tenant=tenant_id)


@contextmanager
def task_context(tenant_id: int | None) -> Iterator[None]:
    try:
        with scoped_to(tenant_id):
            yield
    except DATABASE_DOWN as error:
        logger.warning("A task could not use the database, and is left to the sweeper: %s", error)
    finally:
        logs.forget()
        release_database()
