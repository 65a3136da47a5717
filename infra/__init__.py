"""Plumbing that knows nothing of proposals."""
