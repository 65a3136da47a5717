"""Pure functions on values: money, durations, ids, JSON, YAML and text."""
