"""Roles' private work trees, and work that is kept."""
