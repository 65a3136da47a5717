from approvals.admin import kinds, records, rules

__all__ = ["kinds", "records", "rules"]
