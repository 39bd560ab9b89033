"""Text, times, Markdown and YAML, as people type them."""
