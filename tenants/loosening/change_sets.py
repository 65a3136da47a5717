"""Gathers the changes of one form or one tenant file, and mails those that loosen something."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from tenants import mail
from tenants.audit.audit_log import Snapshot
from tenants.loosening.judging import hears_of_changes, loosens
from tenants.loosening.wording import Change, described
from tenants.memberships import inside
from tenants.models import Configuration, Member, Tenant


@dataclass
class ChangeSet:
    by: str
    changes: dict[tuple[type, int], Change] = field(default_factory=dict)


_open: ContextVar[dict[int, ChangeSet] | None] = ContextVar("change_sets", default=None)  # By tenant.


@contextmanager
def change_set() -> Iterator[dict[int, ChangeSet]]:
    """Open it inside the transaction. The mail is then stored with the change, and a rollback takes both back."""
    if (outer := _open.get()) is not None:
        yield outer
        return
    sets: dict[int, ChangeSet] = {}
    token = _open.set(sets)
    try:
        yield sets
    finally:
        _open.reset(token)
    for tenant_id, gathered in sets.items():
        _tell(tenant_id, gathered)


def note_change(row: Configuration | Tenant, before: Snapshot, after: Snapshot, by: str, **kwargs: Any) -> None:
    """Receives every audited change. One that is made outside a change set is a set of its own."""
    name = f"{row} <{row.handle}>" if isinstance(row, Member) else str(row)
    with change_set() as sets:
        gathered = sets.setdefault(row.pk if isinstance(row, Tenant) else row.tenant_id, ChangeSet(by))
        gathered.changes.setdefault((type(row), row.pk), Change(type(row), name, before, after)).after = after


def _readers(gathered: ChangeSet) -> list[Member]:
    """Also those whom this very change has removed or demoted, or it could silence its own witnesses."""
    earlier = [
        pk for (model, pk), each in gathered.changes.items() if model is Member and hears_of_changes(each.before)
    ]
    present = Q(is_active=True, is_invited=False) & (Q(is_admin=True) | Q(is_auditor=True))
    readers = Member.objects.filter(present | Q(pk__in=earlier), user__is_active=True)
    return list(readers.exclude(user__email=gathered.by).select_related("user"))


def _tell(tenant_id: int, gathered: ChangeSet) -> None:
    changes = gathered.changes.values()
    if any(each.model is Tenant and not each.before for each in changes):  # A new tenant had no guardrails.
        return
    loosened = [each for each in changes if loosens(str(each.model._meta.model_name), each.before, each.after)]
    if not loosened:
        return
    with inside(tenant := Tenant.objects.get(pk=tenant_id)):
        facts = {"by": gathered.by, "tenant": tenant.name, "at": f"{timezone.localtime():%Y-%m-%d %H:%M %Z}"}
        for reader in _readers(gathered):
            with translation.override(reader.user.language or tenant.language):
                paragraphs = [
                    _("%(by)s changed the configuration of %(tenant)s at %(at)s. This may let more through:") % facts,
                    *map(described, loosened),
                    _("The admins and the auditors are told of every such change. The audit trail has it too."),
                ]
                subject = _("[Mehet] %(tenant)s: a guardrail was loosened, or a target moved") % facts
            mail.send_later(reader.user.email, subject, "\n\n".join(paragraphs) + "\n")
