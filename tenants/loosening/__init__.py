"""Tells the other admins and the auditors of a change that loosens a guardrail or moves a target."""
