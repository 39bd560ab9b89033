"""What the runtimes that drive a coding program (Claude Code, Codex) have in common."""
