"""The settings in the files that `copy` gives to work trees, such as `.env.test`."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from covey.protocol.settings.config import Config

# A copied folder may be a data set, and these files are read for every commit.
_MOST_FILES = 50
_MOST_BYTES = 32 * 1024
_SETTING = r"""(?<![\w-])([\w-]+)["']?[ \t]*[=:][ \t]*(?="([^"\n]*)"|'([^'\n]*)'|(\S{1,2000}))"""
"""In a `.env` file, an `.npmrc`, JSON, YAML or TOML."""


class CopiedSetting(NamedTuple):
    name: str
    value: str
    file: str


def copied_settings(config: Config, root: Path) -> Iterator[CopiedSetting]:
    """`root` is the workspace's checkout."""
    for path in _copied(config, root):
        for file in islice(_files(path), _MOST_FILES):
            with suppress(OSError):
                if file.is_file() and file.stat().st_size <= _MOST_BYTES:
                    for name, *forms in re.findall(_SETTING, file.read_text("utf-8", "replace")):
                        yield CopiedSetting(name, "".join(forms), file.name)


def _copied(config: Config, root: Path) -> Iterator[Path]:
    if config.work_tree:
        yield from (root / path for path in config.work_tree.copy)
    for project in config.projects.values():
        if project.copy:
            checkout = root / os.path.expanduser(project.repo)
            source = checkout if os.path.exists(checkout / ".git") else root
            yield from (source / path for path in project.copy)


def _files(path: Path) -> Iterator[Path]:
    yield path
    for folder, _, names in os.walk(path):
        yield from (Path(folder, name) for name in sorted(names))
