"""Runs the web server, and with it the workers unless they run elsewhere."""

import gc
import signal
import socket
from contextlib import nullcontext, suppress

import uvicorn
from django.conf import settings
from django.core.management import CommandError
from django.db import connection

from agents import waiting
from mehet.serving.workers import running_workers


class Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        waiting.release_all()
        await super().shutdown(sockets)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {host}:{port}: {error}. Choose another port with --port.") from error


def serve(listener: socket.socket) -> None:
    """Returns after Ctrl-C or SIGTERM."""
    connection.close()
    config = uvicorn.Config(
        "mehet.asgi:application",
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        ws_max_size=1024,
        ws_per_message_deflate=False,  # Frames are tiny, and it costs each socket memory and time.
        timeout_graceful_shutdown=10,
    )
    config.load()
    gc.freeze()  # What is loaded by now stays, so no collection need walk it again.
    # uvicorn raises the signal again once it has stopped, and the workers still have to finish then.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), nullcontext() if settings.REDIS_URL else running_workers():
        Server(config).run(sockets=[listener])
