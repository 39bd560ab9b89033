"""Running the chat's triage."""
