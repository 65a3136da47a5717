"""Who and where: tenants, people, connections and the audit log."""
