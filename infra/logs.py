"""Log lines as JSON, each with the proposal and the run that its thread is working on."""

import json
import logging
import re
from contextvars import ContextVar
from datetime import UTC, datetime

_ids: ContextVar[dict[str, str] | None] = ContextVar("ids", default=None)
RESET_KEY = re.compile(r"(?<=/password/reset/key/)[^/\s]+")


def about(**ids: object) -> None:
    _ids.set({name: str(value) for name, value in ids.items() if value})


def forget() -> None:
    _ids.set(None)


class PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return RESET_KEY.sub("[hidden]", super().format(record))


class JsonFormatter(PlainFormatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname,
            "logger": record.name,
        }
        return json.dumps(line | {"message": super().format(record)} | getattr(record, "ids", _ids.get() or {}))
