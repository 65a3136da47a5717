"""The errors that mean "the database is lost for now", so that the same work may be tried again."""

from django.db import InterfaceError, InternalError, OperationalError

# InternalError is how PostgreSQL reports a session ended for stalling, and a server that has become read-only.
DATABASE_DOWN = (OperationalError, InterfaceError, InternalError)
