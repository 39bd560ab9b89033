"""Whether this machine can prepare each project's work tree, and what is known of its tests."""

from collections.abc import Iterator

from covey.checks.testing.watching import Watching
from covey.engine.preparing import health
from covey.engine.workspace import Workspace
from covey.operations.doctor.finding import Diagnosis, error, warning
from covey.protocol.layout import CONFIG
from covey.protocol.team.team import Team


def examine(workspace: Workspace, team: Team) -> Iterator[Diagnosis]:
    """`setup` runs if its inputs have changed since it last did. The tests do not run."""
    for project, recipe in health.recipes(team.config).items():
        from covey.engine.preparing import base_trial

        problem = base_trial.verify(workspace, team, project, Watching(), must_fetch=True)
        if problem:
            yield error(problem, "No turn is paid for until then.")
        if not recipe.test:
            remedy = f"Set {health.setting(project, 'test')} in {CONFIG}."
            yield warning(f"No tests run for {health.title(project)}.", remedy)
        tests = health.read(workspace, team.config, project).tests
        if tests:
            yield warning(f"In {health.title(project)}: {tests}", "Repair the tests, or give the team that task.")
