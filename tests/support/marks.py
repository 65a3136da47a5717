import pytest
from django.db import connection

on_postgres = pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has no sessions.")
