"""A new workspace's files, from a template."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from covey.protocol.formats import frontmatter, yaml_text
from covey.protocol.layout import CHECKS, CONFIG, DISPATCHER, INBOX, PROBES, ROLES, STATE, TAKEN
from covey.protocol.settings.config import zone_name
from covey.protocol.turns import keyboard
from covey.shipped import shipped
from covey.store.repo_paths import peek
from covey.teams.template import Template

Files = dict[str, str]
"""Text by its path in the workspace."""

APPENDED = ("AGENTS.md", ".gitattributes")
"""A project may have these already. The first line of covey's part shows that it has been added."""
_HERE = Path(__file__).parent
_FORMAT_LINE = re.compile(r"^format:.*\n", re.MULTILINE)
_NEXT = "NEXT.txt"
_SHARED = {Template.BOOK: (ROLES, CHECKS)}


def read_folder(folder: Path, prefix: str = "") -> Files:
    return {
        prefix + path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8")
        for path in sorted(folder.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts and path.name != _NEXT
    }


def shipped_files(folder: str) -> Files:
    top, _, rest = folder.partition("/")
    return read_folder(shipped(top) / rest, f"{folder}/")


def common() -> Files:
    files = read_folder(_HERE / "common")
    state = keyboard.with_holder(files[STATE], "", DISPATCHER, keyboard.new_mark(datetime.now(UTC)))
    return files | {STATE: state, TAKEN: files[INBOX]}


def of_team(team: Template) -> Files:
    files = read_folder(_HERE / team)
    for folder in (PROBES, *_SHARED.get(team, ())):
        files |= shipped_files(folder)
    return files


def next_steps(team: Template) -> list[str]:
    return peek(_HERE / team / _NEXT).decode().splitlines()


def with_settings(text: str, path: str, fields: Mapping[str, Any]) -> str:
    """A role's file with these lines set in its front matter; `None` removes one."""
    return frontmatter.split(text, path).with_fields(path, fields).text()


def placed(config: str, branch: str, language: str = "") -> str:
    """A template's `covey.yaml` with the branch, the language and this machine's time zone below its `format:` line."""
    fields = {"branch": branch, "timezone": _machine_zone()}
    if language:
        fields["language"] = language
    without = yaml_text.update(config, CONFIG, dict.fromkeys(fields))
    return _FORMAT_LINE.sub(lambda line: line[0] + yaml_text.dump(fields), without, count=1)


def _machine_zone() -> str | None:
    places = (os.environ.get("TZ", ""), os.path.realpath("/etc/localtime"), peek("/etc/timezone").decode())
    for place in filter(None, places):
        with suppress(ValueError):
            return zone_name(place.strip().removeprefix(":").rpartition("zoneinfo/")[2])
    return None
