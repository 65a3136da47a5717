"""The history and the audit log as files. Each is made a page of rows at a time."""
