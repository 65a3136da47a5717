"""What reads a named check must find it, on every kind that it applies to."""

from collections import Counter
from graphlib import CycleError

from django.utils.text import capfirst
from django.utils.translation import gettext as _

from approvals.cel import evaluate
from approvals.checks.running import in_order
from approvals.models import Check, Kind, Lookup, Rule
from approvals.tenant_config import TenantConfig
from tenants.consistency import Inconsistent


def _applies(rule: Rule, kind: Kind) -> bool:
    known = evaluate.context({"kind": kind.name, "family": kind.family})
    return evaluate.may_hold(rule.when, known)


def readers_of_checks(kind: Kind, config: TenantConfig) -> list[Kind | Check | Lookup | Rule]:
    rules = [rule for rule in config.rules_of(kind) if rule.checks_read and _applies(rule, kind)]
    return [kind, *config.checks_of(kind), *filter(None, [config.lookups.get(kind.pk)]), *rules]


def validate_check_references(kind: Kind, config: TenantConfig) -> None:
    checks = config.checks_of(kind)
    names = Counter(check.name for check in checks if check.name)
    if twice := [name for name, count in names.items() if count > 1]:
        raise Inconsistent(
            _("kinds: %(kind)s: checks: name: Two are named %(name)s.") % {"kind": kind, "name": twice[0]}
        )
    for reader in readers_of_checks(kind, config):
        if unknown := reader.checks_read - names.keys():
            cause = _("%(what)s “%(reader)s” reads checks.%(name)s, but %(kind)s has no check of that name.")
            what = capfirst(reader._meta.verbose_name)
            raise Inconsistent(cause % {"what": what, "reader": reader, "name": min(unknown), "kind": kind})
    try:
        in_order(checks)
    except CycleError as error:
        circle = " → ".join(checks[position].name for position in error.args[1])
        cause = _("kinds: %(kind)s: checks: They read each other in a circle: %(circle)s.")
        raise Inconsistent(cause % {"kind": kind, "circle": circle}) from None
