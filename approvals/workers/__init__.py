"""What runs in the background: actions, checks, lookups and the sweep."""
