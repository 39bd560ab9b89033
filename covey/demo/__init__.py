"""The demo: an invented story, and programs that play its roles."""
