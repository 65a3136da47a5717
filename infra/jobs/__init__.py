"""Queues background jobs, and shares the workers fairly between them."""
