"""Everything that an agent touches: the REST API, the MCP gateway, traces, callbacks and hosted agents."""
