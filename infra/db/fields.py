from typing import Any

from django.db import models

from formats.messages import Message, from_json, to_json

CODES = "_messages"


def _with_codes(record: Any) -> Any:
    if not isinstance(record, dict):
        return record
    codes = {name: to_json(value) for name, value in record.items() if isinstance(value, Message)}
    return record | {CODES: codes} if codes else record


def _with_messages(record: Any) -> Any:
    if isinstance(record, dict):
        for name, stored in record.pop(CODES, {}).items():
            if (message := from_json(stored)) == record.get(name):  # The English text is the one that is audited.
                record[name] = message
    return record


class MessagesField(models.JSONField):
    """An object, or a list of objects. Beside each value that is a `Message`, it stores its code and parameters."""

    def get_prep_value(self, value: Any) -> Any:
        return super().get_prep_value([*map(_with_codes, value)] if isinstance(value, list) else _with_codes(value))

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        value = super().from_db_value(value, expression, connection)
        return [*map(_with_messages, value)] if isinstance(value, list) else _with_messages(value)

    def deconstruct(self) -> Any:
        """Its column is plain JSON, and migrations see it so."""
        name, _path, arguments, options = super().deconstruct()
        return name, "django.db.models.JSONField", arguments, options
