"""The ways by which an alert is sent."""
