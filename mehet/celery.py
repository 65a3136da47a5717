"""The Celery application. Its messages may be lost, since the database says what is due."""

from celery import Celery
from django.conf import settings

from mehet.environment import broker_url


def build_app(*, consumer: bool = False) -> Celery:
    # Celery's Django fix-up would close the whole connection pool around each task.
    app = Celery("mehet", broker=broker_url(settings.REDIS_URL), fixups=[], set_as_current=False)
    # A lost message is found again by the sweeper, so none is kept for redelivery.
    transport: dict[str, object] = {"ack_emulation": False, "global_keyprefix": "mehet:", "socket_connect_timeout": 1}
    if not settings.REDIS_URL:
        transport = {"polling_interval": 0.01}
        app.conf.broker_transport = "mehet.serving.embedded_broker:Transport"
    elif consumer:
        transport |= {"socket_timeout": 10}
    else:
        transport |= {"socket_timeout": 1, "max_retries": 0}
    app.conf.update(
        broker_transport_options=transport,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        task_default_queue="background",
        task_ignore_result=True,
        task_publish_retry=False,
        worker_enable_remote_control=False,
        # With a limit, a threaded worker stalls for two seconds each time it reaches it.
        worker_prefetch_multiplier=0,
    )
    return app


app = build_app()
app.set_default()
