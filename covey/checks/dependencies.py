"""Lends a check the packages that the author has installed, with the project's own code taken from the work tree.

An npm workspace and an editable Python install both link back to the author's checkout, so tests that used them as
they are would try the author's code. A check script runs this first, at the root of the work tree:

    python -m covey.checks.dependencies node
    python -m covey.checks.dependencies python .venv EMPTY_FOLDER
"""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from glob import glob
from pathlib import Path
from typing import Any

from covey.protocol.layout import WORKSPACE_VARIABLE

NODE_MODULES = "node_modules"
_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", "__pycache__")
"""Tools write to these, and what they hold was made from the author's code."""
_PACKAGE_NAME = re.compile(r"(?:@[\w.-]+/)?\w[\w.-]*")
_SMALL_BYTES = 256 * 1024


def node_projects(tree: Path, checkout: Path) -> Iterator[Path]:
    """The folders with a package.json in `tree` and installed packages in `checkout`, relative to both."""
    for folder, below, files in os.walk(tree):
        below[:] = sorted(name for name in below if name != NODE_MODULES and not name.startswith("."))
        relative = Path(folder).relative_to(tree)
        if "package.json" in files and (checkout / relative / NODE_MODULES).is_dir():
            yield relative


def lend_node(tree: Path, checkout: Path) -> None:
    for project in list(node_projects(tree, checkout)):
        source = checkout / project / NODE_MODULES
        target = tree / project / NODE_MODULES
        if os.path.lexists(target):
            continue
        packages = dict(_packages(source))
        own = {name for name, path in packages.items() if path.is_symlink() and _is_projects_own(path, checkout)}
        # Node looks for a package's imports from its real place, so one that imports the project has to be here.
        copied = _depending_on(own, packages)
        for name, path in packages.items():
            link = target / name
            link.parent.mkdir(parents=True, exist_ok=True)
            if path.is_symlink():
                link.symlink_to(_moved(os.readlink(path), checkout, tree))
            elif name in copied:
                shutil.copytree(path, link, symlinks=True)
            else:
                link.symlink_to(path)
    for name, folder in workspaces(tree):
        link = tree / NODE_MODULES / name
        if not os.path.lexists(link):  # a package that the role has added or renamed
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(folder)


def manifest(package: Path) -> dict[str, Any]:
    try:
        found = json.loads((package / "package.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def workspaces(tree: Path) -> Iterator[tuple[str, Path]]:
    """The packages that `npm install` would link, by name."""
    patterns = manifest(tree).get("workspaces")
    if isinstance(patterns, dict):
        patterns = patterns.get("packages")
    folders: set[str] = set()
    for pattern in map(str, patterns) if isinstance(patterns, list) else ():
        found = {os.path.normpath(path) for path in glob(pattern.lstrip("!"), root_dir=tree)}
        folders = folders - found if pattern.startswith("!") else folders | found
    for folder in sorted(folders):
        name = manifest(tree / folder).get("name")
        if isinstance(name, str) and _PACKAGE_NAME.fullmatch(name):
            yield name, tree / folder


def _packages(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in folder.iterdir():
        if (path.name.startswith("@") or path.name == ".bin") and path.is_dir() and not path.is_symlink():
            yield from ((f"{path.name}/{inner.name}", inner) for inner in path.iterdir())
        elif path.name not in _CACHES:
            yield path.name, path


def _is_projects_own(link: Path, checkout: Path) -> bool:
    target = Path(os.path.normpath(link.parent / os.readlink(link)))
    return target.is_relative_to(checkout) and NODE_MODULES not in target.relative_to(checkout).parts


def _moved(target: str, checkout: Path, tree: Path) -> Path:
    """A relative link needs no change: from its place in the work tree it leads to the work tree."""
    return tree / Path(target).relative_to(checkout) if Path(target).is_relative_to(checkout) else Path(target)


def _depending_on(own: set[str], packages: dict[str, Path]) -> set[str]:
    if not own:
        return set()
    needs = {name: _needs(path) for name, path in packages.items() if not path.is_symlink()}
    found: set[str] = set()
    while more := {name for name, needed in needs.items() if name not in found and needed & (own | found)}:
        found |= more
    return found


def _needs(package: Path) -> set[str]:
    declared = manifest(package)
    listed = (declared.get(kind) for kind in ("dependencies", "peerDependencies", "optionalDependencies"))
    return {name for names in listed if isinstance(names, dict) for name in names}


def lend_python(tree: Path, checkout: Path, venv: Path, target: Path) -> None:
    """Make `target` an environment with the packages of `venv`, whose paths into the checkout lead into `tree`."""
    places = {os.fsencode(venv): os.fsencode(target), os.fsencode(checkout): os.fsencode(tree)}
    mention = re.compile(b"(" + b"|".join(map(re.escape, places)) + rb")(?![\w.-])")

    def lend(path: Path, may_hold_paths: bool) -> None:
        lent = target / path.relative_to(venv)
        lent.parent.mkdir(parents=True, exist_ok=True)
        if may_hold_paths and path.is_file() and not path.is_symlink() and path.stat().st_size < _SMALL_BYTES:
            lent.write_bytes(mention.sub(lambda found: places[found[1]], path.read_bytes()))
            shutil.copymode(path, lent)
        else:
            lent.symlink_to(path)

    shutil.copy(venv / "pyvenv.cfg", target)
    for path in (venv / "bin").iterdir():
        lend(path, may_hold_paths=not path.name.startswith("python"))
    for path in venv.glob("lib/*/site-packages/*"):
        if path.name not in _CACHES:
            is_hook = path.suffix in (".pth", ".egg-link") or (path.suffix == ".py" and path.name.startswith("_"))
            lend(path, may_hold_paths=is_hook)
    if (venv / "lib64").is_symlink():
        (target / "lib64").symlink_to("lib")
    for path in venv.iterdir():
        if not os.path.lexists(target / path.name):
            lend(path, may_hold_paths=False)


def main(arguments: list[str]) -> str | None:
    """Returns what went wrong."""
    tree = Path.cwd()
    checkout = Path(os.environ.get(WORKSPACE_VARIABLE, tree))
    match arguments:
        case ["node"]:
            lend_node(tree, checkout)
        case ["python", venv, target]:
            if not (checkout / venv / "pyvenv.cfg").is_file():
                return (
                    f"There is no Python environment in {checkout / venv}. Make it, and name it in the role's `reads`."
                )
            lend_python(tree, checkout, checkout / venv, Path(target).absolute())
        case _:
            return __doc__
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
