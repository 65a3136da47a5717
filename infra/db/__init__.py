"""Database connections, errors and prepared SQL."""
