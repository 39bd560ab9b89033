"""Where the private work trees are."""

import os
import re
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from covey.store.repo_paths import digest
from covey.store.turns.removing import remove

_LASTING_TEMPORARY = Path("/var/tmp")


def _state_folder() -> Path:
    from platformdirs import user_state_path

    return user_state_path("covey")


def trees_home() -> Path:
    """With no dot-folder in its path if that can be had: web servers, test runners and linters pass over those."""
    usual = _state_folder() / "trees"
    if not any(part.startswith(".") for part in Path(os.path.realpath(usual)).parts):
        return usual
    own = _LASTING_TEMPORARY / f"covey-{os.getuid()}"
    with suppress(OSError):
        own.mkdir(mode=0o700, exist_ok=True)
        found = own.lstat()
        # Anybody can make a folder of that name.
        if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o022:
            return own / digest(str(usual))
    return usual


def all_homes() -> list[Path]:
    """Each folder that may hold trees: 0.1.0 always used the state folder."""
    return list(dict.fromkeys([trees_home(), _state_folder() / "trees"]))


def kept_home() -> Path:
    return _state_folder() / "kept"


def home_of(common: Path) -> Path:
    """The folder for one repository's trees. Those that an earlier version left may hold work, and are moved there."""
    home = trees_home() / digest(str(common))
    earlier = _state_folder() / "trees" / home.name
    if not home.exists() and earlier.is_dir():
        home.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(OSError):  # another process is moving them
            _move_trees(earlier, home)
    return home


def role_home(common: Path, of_project: Path | None, role: str) -> Path:
    """For a role's own trees of a project, or else of the workspace."""
    return (of_project or _made_home(common)) / "roles" / role


def project_home(common: Path, project: str) -> Path:
    """Among the workspace's trees, so that it moves with them."""
    return _made_home(common) / "projects" / project


def _made_home(common: Path) -> Path:
    home = home_of(common)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    return home


def _move_trees(earlier: Path, home: Path) -> None:
    """A tree that was set aside, as `0-TURN`, stays where the author was told that it is."""
    arriving = home.with_name(f"{home.name}.new")
    arriving.mkdir(mode=0o700, exist_ok=True)
    for name in os.listdir(earlier):
        if not re.fullmatch(r"\d+-\w+", name):
            remove(arriving / name)
            shutil.move(earlier / name, arriving / name)
    arriving.rename(home)


def keep_for_author(folder: Path) -> Path:
    """Move the only copy of some work away from the trees, whose folder the system cleans. Returns where it is."""
    kept = kept_home()
    target = kept / folder.name
    with suppress(OSError):
        kept.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not target.exists():
            return Path(shutil.move(folder, target))
    return folder
