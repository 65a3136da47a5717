"""Holds everything that was open when Mehet finds that it runs on a restored copy, or is told so."""

import logging

from django.db import transaction
from django.utils import timezone

from agents.hosted.after_restore import hold_active_runs
from approvals import lifecycle
from approvals.workers import sweep
from slack_app import sender
from tenants import restore_detection
from tenants.audit import audit_log
from tenants.models import Origin, Tenant

logger = logging.getLogger(__name__)

HELD = "Proposals on hold: %d. Hosted runs on hold: %d. Each tenant's admin releases them at /admin/restored/."


def hold() -> str:
    """Returns what to tell the operator."""
    with transaction.atomic():
        for tenant in Tenant.objects.select_for_update(no_key=True).order_by("pk"):
            tenant.restored_at = timezone.now()
            tenant.save(update_fields=["restored_at"])
            audit_log.record(tenant, "restored", tenant_id=tenant.pk)
        counts = lifecycle.hold_everything_open(), hold_active_runs()
        # A copy that runs beside the original would take its clicks, and redraw its cards from old data.
        sender.stop_all("Restored from a backup")
        restore_detection.adopt()
    return HELD % counts


def hold_if_restored() -> None:
    if not restore_detection.is_restored():
        return
    with transaction.atomic():
        Origin.objects.select_for_update().get()  # Several processes notice at once, and one of them holds.
        if restore_detection.is_restored():
            logger.warning("This database was restored from a backup. %s", hold())
    sweep.refresh_outdated()
