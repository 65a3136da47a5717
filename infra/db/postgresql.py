"""A connection that works the same to PostgreSQL itself and to a pooler in transaction mode, such as PgBouncer.

A pooler gives each transaction any of its sessions, so nothing may be kept in one: no setting, lock, cursor or
prepared statement.
"""

from typing import Any, Self

import psycopg

# A frozen process would keep its locks, and every sweeper would come to wait behind them.
TIMEOUT = "idle_in_transaction_session_timeout"
ABOUT_THE_SESSION = f"SELECT pg_backend_pid(), source FROM pg_settings WHERE name = '{TIMEOUT}'"  # noqa: S608


class Connection(psycopg.Connection[Any]):
    is_pooled = False
    _sets_timeout_each_time = False

    @classmethod
    def connect(cls, *args: Any, **kwargs: Any) -> Self:
        kwargs["autocommit"] = True
        self = super().connect(*args, **kwargs)
        [(process_id, source)] = self.execute(ABOUT_THE_SESSION).fetchall()
        self.is_pooled = process_id != self.info.backend_pid  # A pooler greets each client with a made-up id.
        if self.is_pooled and kwargs.get("options"):
            self.close()
            raise psycopg.OperationalError("A pooler cannot pass on `options` or `assume_role`. Use ALTER ROLE … SET.")
        needs_timeout = source == "default"  # The operator's own setting wins.
        if self.is_pooled:
            self.prepare_threshold, self._sets_timeout_each_time = None, needs_timeout
        elif needs_timeout:
            self.execute(f"SET {TIMEOUT} = '10s'")
        return self

    def set_autocommit(self, value: bool) -> None:
        """Django begins each transaction by switching it off."""
        super().set_autocommit(value)
        if self._sets_timeout_each_time and not value:
            self.execute(f"SET LOCAL {TIMEOUT} = '10s'")
