"""A form writes back every field that it shows. So it carries a digest of each, as it stood on opening."""

import json
from collections.abc import Mapping
from typing import Any

from django.utils.crypto import salted_hmac


def stamp(values: Mapping[str, Any]) -> str:
    def digest(value: Any) -> str:
        return salted_hmac("mehet.admin.opened", json.dumps(value, sort_keys=True), algorithm="sha256").hexdigest()[:16]

    return " ".join(f"{name}:{digest(value)}" for name, value in values.items())


def changed_since(opened: str, now: str) -> list[str]:
    return [part.partition(":")[0] for part in now.split() if part not in opened.split()]
