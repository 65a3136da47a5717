"""The insights and usage pages, and their charts."""
