"""What the looking commands show, as text that the command line and the MCP tools share."""
