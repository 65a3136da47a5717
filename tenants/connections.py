"""The types of connection that admins can choose. The first migration names this function by its path."""

from connectors import CONNECTORS


def connector_choices() -> list[tuple[str, str]]:
    return [(name, str(connector.label)) for name, connector in CONNECTORS.items()]
