"""The teams that `covey init` sets up and `covey upgrade` keeps up to date."""

from covey.teams.template import Template

__all__ = ["Template"]
