from django.apps import AppConfig


class AlertsConfig(AppConfig):
    name = "alerts"

    def ready(self) -> None:
        import alerts.tasks  # noqa: F401  # Registers the task with Celery.
        from alerts.validation import validate_channel
        from approvals.models import AlertChannel
        from tenants.models.tenant import validators

        validators[AlertChannel] = [validate_channel]
