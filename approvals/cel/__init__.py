"""CEL, the language in which admins write conditions and mappings."""
