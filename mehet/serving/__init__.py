"""Runs Mehet: the web server, the workers and the sweeper."""
