"""Firing heartbeats, and running their probes."""
