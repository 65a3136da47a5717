"""Tells open pages over a WebSocket what has changed."""
