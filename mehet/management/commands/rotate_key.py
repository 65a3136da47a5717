from typing import Any

from allauth.mfa.models import Authenticator
from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import transaction
from django_scopes import scopes_disabled

from alerts.models import SlackApp
from approvals.models import AlertChannel
from infra import encryption
from mehet import environment
from mehet.serving.migrate import require_migrated
from tenants.audit import audit_log, keys
from tenants.audit.sealing import seal_all
from tenants.models import AppliedFile, AuditEvent, Connection, Mail, Tenant

ENCRYPTED = [
    (Connection, "encrypted_credentials"),
    (AlertChannel, "encrypted_credentials"),
    (SlackApp, "encrypted_credentials"),
    (AppliedFile, "encrypted_values"),
    (Mail, "encrypted_message"),
]


def _encrypt_anew(old: str) -> None:
    def anew(token: str) -> str:
        return encryption.encrypt(encryption.decrypt(token, old))

    for model, column in ENCRYPTED:
        for pk, token in model._base_manager.exclude(**{column: ""}).values_list("pk", column):
            model._base_manager.filter(pk=pk).update(**{column: anew(token)})
    for authenticator in Authenticator.objects.all():
        authenticator.data |= {
            name: anew(authenticator.data[name]) for name in {"secret", "seed"} & authenticator.data.keys()
        }
        authenticator.save()


class Command(BaseCommand):
    help = "Moves all that depends on MEHET_OLD_SECRET_KEY to the present secret key. Stop Mehet first."

    def handle(self, *args: Any, **options: Any) -> None:
        require_migrated()
        old = environment.text("MEHET_OLD_SECRET_KEY")
        if old in ("", settings.SECRET_KEY):
            raise CommandError("Set MEHET_OLD_SECRET_KEY to the old key, and MEHET_SECRET_KEY to a new one.")
        with scopes_disabled(), transaction.atomic():
            newest = AuditEvent.objects.order_by("id").last()
            if newest and newest.mac != audit_log.mac_of(newest, old):
                raise CommandError("Nothing was changed. The newest audit event was not written under that old key.")
            try:
                _encrypt_anew(old)
            except encryption.Unreadable as error:
                raise CommandError(
                    "Nothing was changed. Some credentials were not stored under that old key."
                ) from error
            seal_all(secret=old)
            keys.retire(keys.public_key(old))
            for tenant in Tenant.objects.all():
                audit_log.record(tenant, "key_rotated", tenant_id=tenant.pk, data={"public_key": keys.public_key()})
            seal_all()
        self.stdout.write(
            f"Done. Everyone has to sign in again. The audit chain's new public key is {keys.public_key()}"
        )
