"""Running a repository's commands on its base, with no turn and no model."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from covey.checks.testing.output import Attempt
from covey.checks.testing.watching import Watching
from covey.engine.preparing import health
from covey.engine.preparing.equipment import Equipment
from covey.engine.preparing.examination import lay_out_again
from covey.engine.preparing.installer import Installer, SetupFailed
from covey.engine.projects import clones, sites
from covey.engine.turns import tree_pool
from covey.engine.workspace import Workspace
from covey.errors import BadInput, CoveyError, Offline, RemoteRefused
from covey.protocol.layout import AUTHOR, CONFIG
from covey.protocol.settings.recipe import Recipe
from covey.protocol.settings.role import Role, Runtime
from covey.protocol.team.team import Team
from covey.runtimes.environment import scrubbed
from covey.sandbox import confinement
from covey.store.turns.private_tree import PrivateTree
from covey.store.turns.tree_rules import TreeRules

_LAST_LINES = 12


def builder(team: Team) -> Role:
    """The role whose sandbox stands for the team's: one that writes code, if there is any."""
    writers = [role for role in team.roles if role.writes and role.runtime is not Runtime.ATTACHED]
    writers.sort(key=lambda role: not role.shell)
    return writers[0] if writers else Role(name=AUTHOR, runtime=Runtime.ATTACHED, sandbox=True)


def missing_sandbox(team: Team) -> CoveyError | None:
    return confinement.unready(confinement.for_check(builder(team), only_reads=False))


@dataclass
class BaseTrial:
    equipment: Equipment
    tree: PrivateTree
    rules: TreeRules
    commit: str
    watching: Watching
    missing_submodules: Sequence[str] = ()

    def lay_out(self) -> None:
        self.tree.reset("", self.commit, self.equipment.tree_rules(self.rules))

    def prepare(self, recipe: Recipe) -> Installer:
        """Lay the base out and install into it. Raises `SetupFailed`."""
        self.equipment = replace(self.equipment, recipe=recipe)
        self.missing_submodules = self.equipment.provide()
        self.lay_out()
        installer = self.equipment.installer(self.tree)
        lay_out_again(installer, self.lay_out, self.watching)
        return installer

    def run(self, recipe: Recipe, line: str, files: Sequence[str] = ()) -> Attempt:
        """Raises `SetupFailed`."""
        commands = self.prepare(recipe).commands
        self.watching.show(f"$ {line}\n")
        return commands.check(line, files, scrubbed(self.equipment.role, os.environ), self.watching)


@contextmanager
def on_base(
    workspace: Workspace, team: Team, project: str, watching: Watching, *, must_fetch: bool = True
) -> Iterator[BaseTrial]:
    """In a tree for checks, which is then warm. Raises `Offline` or `BadInput` if the base cannot be had."""
    config = team.config
    if project:
        find_base = clones.fetch_base if must_fetch else sites.latest_base
        commit = find_base(workspace, config, project)
        site = sites.of_project(workspace, config, project, commit)
    else:
        site = sites.of_workspace(workspace)
        with workspace.read() as snapshot:
            commit = snapshot.commit
    role = builder(team)
    equipment = Equipment(workspace, config, site, health.recipes(config).get(project) or Recipe(), role)
    with tree_pool.borrow(workspace, site) as tree:
        rules = tree_pool.rules_for(role, team, site)
        try:
            yield BaseTrial(equipment, tree, rules, commit, watching)
        finally:
            tree.release()


def setup_problem(project: str, failure: SetupFailed) -> str:
    ending = "\n".join(failure.attempt.output.strip().split("\n")[-_LAST_LINES:])[-1500:]
    remedy = f"Correct that or {health.setting(project, failure.setting)} in {CONFIG}; `covey doctor` tries again."
    said = f"\nIts output ends:\n{ending}" if ending else ""
    return f"The setup of {health.title(project)} fails on its base: {failure.message} {remedy}{said}"


def push_problem(workspace: Workspace, team: Team, project: str) -> str:
    from covey.engine.pulls import access

    try:
        if project:
            access.require_push_access(workspace, team.config, project)
    except (RemoteRefused, BadInput) as error:
        return str(error)
    except Offline:
        pass  # the commits can wait in the workspace
    return ""


def verify(workspace: Workspace, team: Team, project: str, watching: Watching, *, must_fetch: bool = False) -> str:
    """Fetch the base and install into it. Returns why no turn should start, if so, and notes it for `status`."""
    problem = ""
    try:
        with on_base(workspace, team, project, watching, must_fetch=must_fetch) as trial:
            if not missing_sandbox(team):  # that has a stall of its own
                trial.prepare(trial.equipment.recipe)
    except SetupFailed as failure:
        problem = setup_problem(project, failure)
    except (Offline, BadInput) as error:
        problem = str(error)
    problem = problem or push_problem(workspace, team, project)
    if watching.stop():
        return "covey was stopped while it prepared the work tree."
    problem = workspace.guard(team).redact(problem)
    health.note(workspace, team.config, project, problem=problem)
    return problem
