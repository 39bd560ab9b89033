"""The `acp` runtime: any coding agent that speaks the Agent Client Protocol, confined as a whole."""
