"""covey's verbs as MCP tools."""
