from django.apps import AppConfig
from django.db.models.signals import post_save


class SlackAppConfig(AppConfig):
    name = "slack_app"

    def ready(self) -> None:
        import slack_app.tasks  # noqa: F401  # Registers the task with Celery.
        from alerts.models import SlackApp
        from alerts.schedule import news
        from slack_app import outbox, sender

        news.connect(outbox.note_events)
        post_save.connect(sender.resume, sender=SlackApp)
