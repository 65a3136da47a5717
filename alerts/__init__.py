"""Tells people and chat channels what waits for them. It follows the audit chain, so no request does any of it."""
