"""Roles: their permissions, holds, budgets and memory."""
