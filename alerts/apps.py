from django.apps import AppConfig


class AlertsConfig(AppConfig):
    name = "alerts"

    def ready(self) -> None:
        import alerts.tasks  # noqa: F401  # Registers the task with Celery.
