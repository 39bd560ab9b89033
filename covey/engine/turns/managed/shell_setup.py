"""What a role's shell gets beside its files: a git with history, and the project's own tools."""

import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from covey import process
from covey.checks import dependencies
from covey.checks.secrets import Secrets
from covey.engine.workspace import Workspace
from covey.protocol.formats.text import fold
from covey.protocol.layout import WORKSPACE_VARIABLE
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.settings.runtimes import RUNTIMES
from covey.runtimes.environment import basic
from covey.sandbox import confinement, installation
from covey.sandbox.private_folders import PrivateFolders, scratch_folder
from covey.store.turns.history_copy import HistoryCopy, Masking
from covey.store.turns.private_tree import history_copy

_LENDING_SECONDS = 300


def has_shell(role: Role) -> bool:
    """A command that is not confined does not count: it reaches the author's own git and tools."""
    if role.runtime is Runtime.COMMAND:
        return bool(role.sandbox)
    return role.shell or RUNTIMES[role.runtime].always_has_shell


def history(workspace: Workspace, role: Role) -> HistoryCopy | None:
    return screened_history(workspace) if has_shell(role) else None


def screened_history(workspace: Workspace) -> HistoryCopy:
    with workspace.read() as snapshot:
        team = snapshot.team
    tags = {fold(member.tag): member.name for member in team.roles}
    fingerprint = Secrets.of_team(team.config, team.roles, os.environ, workspace.root).fingerprint()
    return history_copy(workspace.store.objects, tags, Masking(workspace.guard(team).without_secrets, fingerprint))


def node_folders(role: Role, checkout: Path) -> list[str]:
    """The `node_modules` of the checkout that the role may read, relative to it."""
    granted = [path for path in confinement.granted_paths(role, checkout) if path.is_relative_to(checkout)]
    installed = [path for path in granted if path.name == dependencies.NODE_MODULES and path.is_dir()]
    return [path.relative_to(checkout).as_posix() for path in installed]


def lend_node(role: Role, tree: Path, private: PrivateFolders) -> None:
    """Link the author's packages into the tree. This runs confined, because it follows links that a role has made."""
    env = basic(os.environ) | {WORKSPACE_VARIABLE: str(private[0])}
    command = [*installation.PYTHON, "-m", dependencies.__name__, "node"]
    with scratch_folder() as scratch:
        argv = confinement.confine(command, role=role, tree=tree, scratch=scratch, private=private)
        process.run(argv, cwd=tree, env=env, stop=process.after(_LENDING_SECONDS))


def variables(role: Role, env: Mapping[str, str], *, tree: Path, scratch: Path, checkout: Path) -> dict[str, str]:
    """`env` with the project's tools first on PATH. They load the role's files, so only its shell may get these."""
    own = scratch / "bin"
    own.mkdir(exist_ok=True)
    write_program(own / "git", installation.GIT_WRAPPER.read_bytes())
    path = [installation.launcher_folder(), own]
    added = {}
    venv = _python_environment(role, tree, checkout)
    if venv:
        lent = scratch / "venv"
        shutil.rmtree(lent, ignore_errors=True)
        lent.mkdir()
        dependencies.lend_python(tree, checkout, venv, lent)
        path.append(lent / "bin")
        # The work tree's code must also win over a copy that is installed.
        imports = filter(None, [str(tree / "src"), str(tree), env.get("PYTHONPATH")])
        added = {"VIRTUAL_ENV": str(lent), "PYTHONPATH": os.pathsep.join(imports), "PYTHONDONTWRITEBYTECODE": "1"}
    path += _node_programs(role, tree, scratch, checkout)
    folders = dict.fromkeys([*map(str, path), *env["PATH"].split(os.pathsep)])
    return {**env, **added, "PATH": os.pathsep.join(folders)}


def write_program(file: Path, script: bytes) -> None:
    file.write_bytes(script)
    file.chmod(0o755)


def _node_programs(role: Role, tree: Path, scratch: Path, checkout: Path) -> list[Path]:
    """Folders whose scripts start the programs in each `node_modules/.bin`.

    A folder of the tree must not be on PATH itself: Codex looks there for bubblewrap, before anything is confined.
    """
    folders = []
    for number, installed in enumerate(node_folders(role, checkout)):
        folder = scratch / f"node-{number}"
        folder.mkdir(exist_ok=True)
        for program in (checkout / installed).glob(".bin/*"):
            lent = shlex.quote(str(tree / installed / ".bin" / program.name))
            write_program(folder / program.name, os.fsencode(f'#!/bin/sh\nexec {lent} "$@"\n'))
        folders.append(folder)
    return folders


def _python_environment(role: Role, tree: Path, checkout: Path) -> Path | None:
    """The first in `reads`. One that is committed is passed over, because a role may have planted links in it."""
    for path in confinement.granted_paths(role, checkout):
        is_committed = path.is_relative_to(checkout) and os.path.lexists(tree / path.relative_to(checkout))
        if (path / "pyvenv.cfg").is_file() and (path / "bin").is_dir() and not is_committed:
            return path
    return None
