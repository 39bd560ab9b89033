"""Who made a change, and what changed in a text."""
