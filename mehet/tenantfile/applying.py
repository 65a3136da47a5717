"""Applies one tenant's file, all or nothing."""

from functools import partial
from typing import Any

from django.db import transaction
from django_scopes import scope

from agents.gateway import discovery
from approvals.rules.impact import impact_of
from approvals.tenant_config import TenantConfig, active_rules, config_of
from approvals.workers.sweep import follow_configuration_of
from mehet.tenantfile.baseline import AUTHOR
from mehet.tenantfile.entries import Applier
from mehet.tenantfile.merging import Merger, Report, validate
from mehet.tenantfile.reading import FileError, UnknownTool, at
from mehet.tenantfile.schema import TenantFile
from mehet.tenantfile.values import values_of
from tenants.audit import audit_log
from tenants.loosening.change_sets import change_set
from tenants.models import Tenant
from tenants.signin import lockout

CONFLICTS = "The file and the admin disagree. Bring the file in line, or let it win with --overwrite."
ALSO_OVERWRITTEN = "These are no conflicts, but --overwrite would undo them too:"


def apply(
    file: TenantFile, *, prune: bool = False, overwrite: bool = False, dry_run: bool = False
) -> tuple[Tenant, Report]:
    attempt = partial(_apply, file, prune=prune, overwrite=overwrite, dry_run=dry_run)
    try:
        return attempt()
    except UnknownTool:  # Its server may have gained the tool since it was last asked.
        if dry_run:  # Asking would store its answer.
            raise
        tenant = Tenant.objects.get(slug=file.tenant.slug)
        with scope(tenant=tenant.pk):
            discovery.discover(
                tenant, [each for each in config_of(tenant).connections.values() if each.connector.defines_own_tools]
            )
        return attempt()


def _apply(file: TenantFile, *, prune: bool, overwrite: bool, dry_run: bool) -> tuple[Tenant, Report]:
    settings = file.tenant.columns()
    with transaction.atomic():
        stored = Tenant.objects.select_for_update(no_key=True).filter(slug=file.tenant.slug).first()
        required_sso = bool(stored and stored.require_sso)
        had_admin = bool(stored and lockout.has_admin_who_gets_in(stored))
        with change_set(), scope(tenant=(tenant := stored or _new_tenant(settings)).pk):
            merger, before = Merger(tenant, overwrite=overwrite), TenantConfig(tenant) if stored else None
            report = merger.report
            report.changes += [] if stored else [f"created tenant {tenant}"]
            with at("tenant"):
                merger.merge(tenant, merger.baseline.of_row(tenant), settings)
            Applier(merger).apply(file, prune=prune)
            if report.conflicts:
                also = [ALSO_OVERWRITTEN, *report.kept] if report.kept else []
                raise FileError("\n".join([CONFLICTS, *report.conflicts, *also]))
            _check_single_sign_on(tenant, report, was_required=required_sso, had_admin=had_admin)
            merger.save_baseline()
            after = active_rules()
        transaction.set_rollback(dry_run)
    if before and [*map(values_of, before.rules.values())] != [*map(values_of, after)]:
        with scope(tenant=tenant.pk):  # It reads every waiting proposal, so it comes after the transaction.
            report.effects.append(f"The rules change. {impact_of(before.rules.values(), after, before)}")
    if not dry_run:
        tenant.refresh_from_db()
        follow_configuration_of(tenant)
    return tenant, report


def _check_single_sign_on(tenant: Tenant, report: Report, *, was_required: bool, had_admin: bool) -> None:
    """A new tenant may require it from the start, because no admin has a way in to lose."""
    is_new_requirement = tenant.require_sso and not was_required
    if cause := (is_new_requirement and lockout.missing_provider()) or (had_admin and lockout.risk(tenant)):
        raise FileError(f"tenant: require_sso: {cause}")
    if is_new_requirement and (newcomers := lockout.newcomers(tenant)):
        report.effects.append(newcomers)


def _new_tenant(settings: dict[str, Any]) -> Tenant:
    with at("tenant"):
        validate(tenant := Tenant(**settings))
    tenant.save()
    audit_log.record_change(tenant, {}, by=AUTHOR)
    return tenant
