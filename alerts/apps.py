from django.apps import AppConfig
from django.db.models.signals import post_save


class AlertsConfig(AppConfig):
    name = "alerts"

    def ready(self) -> None:
        import alerts.tasks  # noqa: F401  # Registers the task with Celery.
        from alerts.validation import validate_channel
        from approvals.models import AlertChannel
        from tenants.models import Member
        from tenants.models.tenant import validators
        from tenants.signin.credential import end_credentials

        post_save.connect(end_credentials, sender=Member)
        validators[AlertChannel] = [validate_channel]
