"""Testing a change as a whole after a merge. Both sides may pass alone and fail together."""

import os
from typing import NamedTuple

from msgspec.structs import replace

from covey.checks.suite import CheckReport
from covey.checks.testing.watching import Stopped, Watching
from covey.engine.preparing import base_trial, reporting
from covey.engine.preparing.equipment import Equipment
from covey.engine.preparing.examination import Examination, Rewritten
from covey.engine.preparing.experience import PastRuns
from covey.engine.preparing.health import recipes
from covey.engine.projects import clones, sites
from covey.engine.turns import tree_pool
from covey.engine.workspace import Workspace
from covey.errors import Busy
from covey.protocol.formats.text import printable
from covey.protocol.projects.change import ProjectChange
from covey.protocol.pulls import waking
from covey.runtimes.environment import scrubbed


class Retest(NamedTuple):
    failure: str = ""
    """What fails with the change and not on the base."""
    remark: str = ""
    """What fails on the base too, or by chance."""


def retest(workspace: Workspace, change: ProjectChange) -> Retest:
    """Runs `setup` and `test` in the implementer's sandbox. Raises `Busy` if covey is stopped meanwhile."""
    with workspace.read() as snapshot:
        team = snapshot.team
        role = team.find(waking.implementer(snapshot, change)) or base_trial.builder(team)
    clones.bring_large_files(workspace, team.config, change.project, change.head)
    site = sites.of_project(workspace, team.config, change.project, change.start)
    recipe = replace(recipes(team.config)[change.project], format="")
    equipment = Equipment(workspace, team.config, site, recipe, role)
    equipment.provide()
    work = list(site.objects.diff(change.start, change.head))
    rules = tree_pool.rules_for(role, team, site)
    past = PastRuns(workspace.repo.local, change.project)
    watching = Watching(lambda: workspace.store.patience.is_parting)
    with tree_pool.borrow(workspace, site) as tree:
        env = scrubbed(role, os.environ)
        examination = Examination(tree, rules, change.start, work, equipment.installer(tree), past, env, watching)
        try:
            examination.reset()
            failures = [finding.text for _, finding in examination.recipe_findings() if finding]
        except Rewritten:
            failures = [f"The tests rewrite {', '.join(tree.rewritten(examination.own))}."]
        except Stopped:
            raise Busy("covey was stopped while it tested a merge.") from None
        finally:
            tree.release()
    guard = workspace.guard(team)
    report = reporting.with_rulings(CheckReport((), ()), examination.rulings, guard)
    return Retest(printable(guard.redact("\n".join(failures))), report.tested)
