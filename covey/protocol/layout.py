"""The names of the protocol's files and keywords."""

CONFIG = "covey.yaml"
STATE = "STAN.md"
INBOX = "SKRZYNKA.md"
HEARTBEAT = "HEARTBEAT.md"
ROLES = "roles"
TASKS = "tasks"
CHAT = "Czat"
EVENTS = "events"
MEMORY = "memory"
CHECKS = "scripts/checks"
PROBES = "scripts/probes"
LEDGER = f"{CHAT}/.covey"
"""covey's own bookkeeping, one folder per kind of record."""
TAKEN = f"{LEDGER}/inbox/taken.txt"
"""The inbox as it was last taken in. It is the same blob, so it costs no space."""

KEYBOARD = "Klawiatura"
DISPATCHER = "dyspozytor"
AUTHOR = "autor"
GO = "już"

WORKSPACE_VARIABLE = "COVEY_WORKSPACE"
TURN_VARIABLE = "COVEY_TURN"
CHANNEL_VARIABLE = "COVEY_CHANNEL"

FILES = (CONFIG, STATE, INBOX, HEARTBEAT)
FOLDERS = (ROLES, TASKS, CHAT, EVENTS, MEMORY, CHECKS)
HISTORY = (TASKS, CHAT, EVENTS)
"""Folders that grow with every turn. They are left out of a role's work tree."""


def inside(path: str, folder: str) -> bool:
    return path.startswith(folder + "/")


def is_protocol(path: str) -> bool:
    return path in FILES or any(inside(path, folder) for folder in FOLDERS)
