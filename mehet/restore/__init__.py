"""Holds open work after a backup was restored, and lets an admin release it."""
