"""Tells people and Slack channels what waits for them. It follows the audit chain, so no request does any of it."""
