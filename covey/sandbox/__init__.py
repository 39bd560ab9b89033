"""Keeping what a model runs or wrote away from the rest of the machine."""
