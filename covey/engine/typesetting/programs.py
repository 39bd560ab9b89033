"""Pandoc and Typst: whether they are here, how to install them, and running them."""

import os
import platform
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from covey import process
from covey.errors import CoveyError
from covey.translation import later

_SECONDS = 300


class Typesetter(NamedTuple):
    command: str
    oldest: tuple[int, ...]
    makes: str
    home: str


PANDOC = Typesetter("pandoc", (3, 1, 3), later("the book"), "https://pandoc.org/installing.html")
TYPST = Typesetter("typst", (0, 13), later("the book's PDF"), "https://github.com/typst/typst/releases")


def install_line(program: Typesetter) -> str:
    """A command for this system, or the program's own page if the system has no package that is new enough."""
    if platform.system() == "Darwin":
        return f"Run `brew install {program.command}`, or get it from {program.home}"
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {}
    family = {release.get("ID", ""), *release.get("ID_LIKE", "").split()}
    version = _numbers(release.get("VERSION_ID", ""))
    has_pandoc_3 = version >= (24,) if "ubuntu" in family else version >= (13,)
    if "arch" in family:
        return f"Run `sudo pacman -S {program.command}`."
    if program is PANDOC and "debian" in family and has_pandoc_3:
        return "Run `sudo apt install pandoc`."
    if program is PANDOC and release.get("ID") == "fedora":
        return "Run `sudo dnf install pandoc`."
    return f"Run `conda install -c conda-forge {program.command}`, or get it from {program.home}"


def obstacle(program: Typesetter) -> CoveyError | None:
    """Why the program cannot be used on this machine."""
    name = program.command.capitalize()
    if not shutil.which(program.command):
        return CoveyError(
            later("{name} is not installed, and it makes {makes}.", name=name, makes=program.makes),
            install_line(program),
        )
    try:
        version = _numbers(run(program, ["--version"], Path("/")).output)
    except CoveyError as error:
        return CoveyError(error.message, install_line(program))
    if version < program.oldest:
        oldest = ".".join(map(str, program.oldest))
        return CoveyError(
            later(
                "{name} is too old to make {makes}: it takes {oldest}.", name=name, makes=program.makes, oldest=oldest
            ),
            install_line(program),
        )
    return None


def _numbers(text: str) -> tuple[int, ...]:
    found = re.search(r"\d+(\.\d+)*", text)
    return tuple(map(int, found[0].split("."))) if found else ()


def run(program: Typesetter, arguments: Sequence[str], folder: Path) -> process.Finished:
    """It gets none of the user's keys, and none of the variables that would configure it."""
    name = program.command.capitalize()
    env = {key: os.environ[key] for key in ("PATH", "HOME") if key in os.environ} | {"LANG": "C.UTF-8"}
    command = os.path.abspath(shutil.which(program.command) or program.command)
    try:
        finished = process.run([command, *arguments], cwd=folder, env=env, stop=process.after(_SECONDS), merge=False)
    except OSError as error:
        raise CoveyError(f"{name} cannot start: {error}.") from None
    if finished.code is None:
        raise CoveyError(f"{name} was stopped after {_SECONDS} seconds.")
    if finished.code:
        raise CoveyError(f"{name} failed: {finished.errors.strip()[:1000]}")
    return finished


def pandoc(folder: Path, *arguments: str) -> list[str]:
    """Returns its warnings. The templates and filters in the user's own Pandoc folder are not used."""
    errors = run(PANDOC, ["--data-dir=no-data", *arguments], folder).errors
    return [f"Pandoc: {' '.join(warning.split())}" for warning in errors.split("[WARNING]")[1:]]


def typst(folder: Path, source: str, target: str) -> list[str]:
    """Returns its warnings. It can read no file outside the folder."""
    errors = run(TYPST, ["compile", "--root=.", "--diagnostic-format=short", source, target], folder).errors
    return [f"Typst: {warning}" for warning in re.findall("warning: (.+)", errors)]
