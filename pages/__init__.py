"""Everything that a person sees outside the admin."""
