"""The team's chat, and its triage."""
