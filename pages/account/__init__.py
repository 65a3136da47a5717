"""A person's own pages: their tenants, preferences and stand-ins."""
