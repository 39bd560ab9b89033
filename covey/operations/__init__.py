"""One function per verb. The command line, MCP and the web page all call these."""
