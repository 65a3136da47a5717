"""Writes the audit log, seals it into a signed hash chain, exports it and verifies it."""
