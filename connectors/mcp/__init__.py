from connectors.mcp.connector import McpConnector

__all__ = ["McpConnector"]
