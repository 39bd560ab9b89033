"""Keeping what a model runs or wrote away from the rest of the machine."""

from covey.sandbox.confinement import author_stand_in, confine, confines, for_check, team_unready, unready

__all__ = ["author_stand_in", "confine", "confines", "for_check", "team_unready", "unready"]
