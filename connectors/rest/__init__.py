from connectors.rest.connector import HttpConnector

__all__ = ["HttpConnector"]
