"""Where the private work trees are."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from covey.store.repo_paths import digest

_LASTING_TEMPORARY = Path("/var/tmp")


def _in_state_folder() -> Path:
    from platformdirs import user_state_path

    return user_state_path("covey") / "trees"


def trees_home() -> Path:
    """With no dot-folder in its path if that can be had: web servers, test runners and linters pass over those."""
    usual = _in_state_folder()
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


def home_of(common: Path) -> Path:
    """The folder for one repository's trees. Those that an earlier version left may hold work, and are moved there."""
    home = trees_home() / digest(str(common))
    earlier = _in_state_folder() / home.name
    if not home.exists() and earlier.is_dir():
        home.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(OSError):  # another process is moving them
            shutil.move(earlier, home)
    return home
