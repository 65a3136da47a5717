from tenants.models.applied import AppliedFile
from tenants.models.audit import AuditEvent, AuditText, RetiredKey, Seal, SealingProgress
from tenants.models.connection import Connection
from tenants.models.heartbeat import Heartbeat
from tenants.models.identity import Identity
from tenants.models.mail import Mail
from tenants.models.origin import Origin
from tenants.models.people import Member, Principal, Team, User
from tenants.models.standin import StandIn
from tenants.models.tenant import Configuration, Tenant, TenantOwned, validate_name
from tenants.models.tool import Tool

__all__ = [
    "AppliedFile",
    "AuditEvent",
    "AuditText",
    "Configuration",
    "Connection",
    "Heartbeat",
    "Identity",
    "Mail",
    "Member",
    "Origin",
    "Principal",
    "RetiredKey",
    "Seal",
    "SealingProgress",
    "StandIn",
    "Team",
    "Tenant",
    "TenantOwned",
    "Tool",
    "User",
    "validate_name",
]
