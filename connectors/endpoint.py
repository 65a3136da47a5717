from typing import Any, Protocol


class Endpoint(Protocol):
    """What a connector knows of its connection. The `Connection` model is one."""

    pk: Any
    name: str
    url: str
    api: str
    idempotent: bool
    timeout_seconds: int
    read_tools: list[str]
    operations: dict[str, Any]
    options: dict[str, Any]

    @property
    def credentials(self) -> dict[str, str]:
        """Raises `encryption.Unreadable`."""
