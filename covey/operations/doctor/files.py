"""The workspace's files as they are saved in the checkout, committed or not."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from covey.errors import BadFile
from covey.operations.doctor.finding import Diagnosis, error, warning
from covey.protocol import layout
from covey.protocol.formats.text import MAX_FILE_BYTES, decode, fold, refuse_conflicts
from covey.protocol.formats.validation import Misspelt
from covey.protocol.heartbeats import heartbeat_file
from covey.protocol.inbox import inbox_file
from covey.protocol.layout import AUTHOR, CHECKS, CONFIG, HEARTBEAT, INBOX, KEYBOARD, ROLES, STATE, TASKS
from covey.protocol.record import kind_of
from covey.protocol.settings.config import parse_config
from covey.protocol.settings.role import parse_role, role_name
from covey.protocol.tasks.task import Task
from covey.protocol.team.memory import Memory
from covey.protocol.turns import keyboard
from covey.store.repo_paths import peek

_OTHER_ENDINGS = (".txt", ".yaml", ".yml", ".markdown", ".rtf", ".docx")


def under(root: Path, *folders: str) -> list[str]:
    """The files in those folders, at any depth."""
    found = (file for folder in folders for file in (root / folder).rglob("*") if file.is_file())
    return sorted(file.relative_to(root).as_posix() for file in found)


def read(root: Path, paths: Iterable[str]) -> dict[str, bytes]:
    """Those that exist. Of a huge file, only enough to refuse it."""
    found = {}
    for path in paths:
        if (root / path).is_file():
            with open(root / path, "rb") as file:
                found[path] = file.read(MAX_FILE_BYTES + 1)
    return found


def contents(path: str, data: bytes) -> list[Diagnosis]:
    misspelt: Misspelt = []
    kind = kind_of(path)
    try:
        if path == CONFIG:
            parse_config(data, misspelt)
        elif path == STATE:
            if "" not in keyboard.parse(decode(data, path)):
                hint = f"Write `{KEYBOARD}: {AUTHOR}` in it if nothing should run."
                return [warning(f"{STATE} has no {KEYBOARD} line, so the keyboard counts as free.", hint)]
        elif path == INBOX:
            inbox_file.parse(decode(data, path))
        elif path == HEARTBEAT:
            return [error(problem) for problem in heartbeat_file.parse(data).problems]
        elif role_name(path):
            parse_role(path, data, misspelt)
        elif kind is Task:
            is_brought = Task.parse(path, data, misspelt).is_brought  # its other keys are its own tool's
            misspelt = [problem for problem in misspelt if problem.resembles_known and not is_brought]
        elif kind is Memory:
            refuse_conflicts(decode(data, path), path)
        elif kind:
            kind.parse(path, data)
    except BadFile as problem:
        return [error(problem)]
    return [warning(problem) for problem in misspelt]


def _is_playbook(file: Path) -> bool:
    """Ansible's files are YAML lists, which no role or task is."""
    is_yaml = file.suffix in (".yaml", ".yml") and file.is_file()
    return is_yaml and re.match(rb"(?:(?:#.*|---|)\s*?\n)*+-\s", peek(file)) is not None


def names(root: Path) -> Iterator[Diagnosis]:
    """Files that are meant for covey, under a name that it does not read."""
    present = sorted(os.listdir(root))
    for name in present:
        plain = fold(name).removesuffix(".txt").replace(".yml", ".yaml")
        for meant in (*layout.FILES, ROLES):
            if plain == fold(meant) and meant not in present:
                yield warning(f"{name} is not read.", f"If it is meant for covey, rename it to {meant}.")
    for folder in (ROLES, TASKS):
        for name in sorted(os.listdir(root / folder)) if (root / folder).is_dir() else ():
            has_other_ending = name.lower().endswith(_OTHER_ENDINGS) and not name.startswith(".")
            if has_other_ending and not _is_playbook(root / folder / name):
                yield warning(f"{folder}/{name} is not read.", "If it is meant for covey, save it as a .md file.")


def checks(root: Path) -> Iterator[Diagnosis]:
    for path, data in read(root, under(root, CHECKS)).items():
        folder, name = os.path.split(path)
        is_program = b"#!" in data[:5] or name.endswith(".sh")
        if folder == CHECKS and is_program and not os.access(root / path, os.X_OK):
            yield warning(f"{path} is not executable, so this check never runs.", f"Run `chmod +x {path}`.")
