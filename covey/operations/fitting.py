"""Fitting the team to a code repository: finding its commands, running them on its base, and saying what happened."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from covey.checks.testing import output, wording
from covey.checks.testing.output import Attempt
from covey.checks.testing.watching import Watching
from covey.engine.preparing import base_trial, health
from covey.engine.preparing.base_trial import BaseTrial
from covey.engine.preparing.examination import command_key
from covey.engine.preparing.experience import PastRuns
from covey.engine.preparing.installer import SetupFailed
from covey.engine.workspace import Workspace
from covey.errors import BadInput, Offline
from covey.operations import recipe_choice
from covey.protocol import format_version
from covey.protocol.formats import nested_yaml
from covey.protocol.formats.text import decode, listed
from covey.protocol.layout import AUTHOR, CONFIG
from covey.protocol.settings.recipe import Recipe
from covey.protocol.snapshot import Draft
from covey.protocol.team.team import Team
from covey.teams import files as templates
from covey.teams import projects
from covey.teams.recipes import proposing

_LAST_LINES = 12
_MISSING_PACKAGE = re.compile(r"ModuleNotFoundError|Cannot find (?:module|package)")


@dataclass
class Fitting:
    project: str
    """Empty for the workspace's own code."""
    setup: str = ""
    format: str = ""
    test: str = ""
    base: str = ""
    """The commit that they were tried on."""
    is_green: bool = False
    notes: list[str] = field(default_factory=list)
    problem: str = ""
    """Why no turn can start."""


def fit(workspace: Workspace, project: str, show: Callable[[str], None]) -> Fitting:
    """Commands that the project has already are only tried."""
    team = _team(workspace)
    guard = workspace.guard(team)
    result = Fitting(project)
    tests = ""
    try:
        with base_trial.on_base(
            workspace, team, project, Watching(show=lambda text: show(guard.redact(text)))
        ) as trial:
            result.base = trial.commit
            tests = _choose_and_try(workspace, team, trial, result)
    except SetupFailed as failure:
        result.problem = base_trial.setup_problem(project, failure)
    except (Offline, BadInput) as error:
        result.problem = str(error)
        _propose_from_checkout(workspace, team, result)
    result.problem = guard.redact(result.problem or base_trial.push_problem(workspace, team, project))
    result.notes = list(map(guard.redact, result.notes))
    config = _team(workspace).config
    if project in health.recipes(config):
        health.note(workspace, config, project, problem=result.problem, tests=guard.redact(tests))
    else:
        _keep_script(result)
    return result


def _propose_from_checkout(workspace: Workspace, team: Team, result: Fitting) -> None:
    """Or the project would have no tests once it can be fetched."""
    known = team.config.projects.get(result.project)
    if known and not known.has_commands:
        checkout = workspace.root / os.path.expanduser(known.repo)
        recipe = recipe_choice.likeliest(known, proposing.languages(checkout))
        _save(workspace, result.project, recipe)
        result.setup, result.test = recipe.setup, recipe.test


def _team(workspace: Workspace) -> Team:
    with workspace.read() as snapshot:
        return snapshot.team


def _choose_and_try(workspace: Workspace, team: Team, trial: BaseTrial, result: Fitting) -> str:
    """Returns what is wrong with the tests."""
    project = result.project
    recipe = trial.equipment.recipe
    no_sandbox = base_trial.missing_sandbox(team)
    is_new = not recipe.has_commands
    if is_new:
        trial.prepare(Recipe())
        languages = proposing.languages(trial.tree.path)
        likeliest = recipe_choice.likeliest(recipe, languages)
        if not project and (no_sandbox or not likeliest.setup):
            return ""
        if project:  # so that an interrupted run leaves no project unchecked
            _save(workspace, project, likeliest)
        choice = recipe_choice.RecipeChoice(trial, recipe)
        recipe = likeliest if no_sandbox else choice.of(languages)
        result.notes += choice.notes
        if project:
            _save(workspace, project, recipe)
    result.setup, result.format, result.test = recipe.setup, recipe.format, recipe.test
    if no_sandbox:
        result.notes.append(f"Nothing was run, because {no_sandbox}")
        return ""
    trial.prepare(recipe)
    if trial.missing_submodules:
        result.notes.append(f"These submodules cannot be fetched, and stay empty: {listed(trial.missing_submodules)}.")
    if not recipe.test:
        result.notes.append(f"No tests were found, so none run. Set {health.setting(project, 'test')} in {CONFIG}.")
        return ""
    attempts = _run_tests(workspace, trial, project, recipe)
    if is_new and not project and _has_all_it_needs(attempts[-1]):
        _save(workspace, project, recipe)
    result.is_green = all(attempt.passed for attempt in attempts)
    found = _about_tests(project, attempts)
    result.notes.append(found)
    return "" if result.is_green else found


def _run_tests(workspace: Workspace, trial: BaseTrial, project: str, recipe: Recipe) -> list[Attempt]:
    attempts = [trial.run(recipe, recipe.test)]
    if attempts[0].code not in (0, None):
        attempts.append(trial.run(recipe, recipe.test))
    with PastRuns(workspace.repo.local, project).of(command_key(recipe, recipe.test), trial.commit) as experience:
        experience.base = []
        for attempt in attempts:
            experience.note_base(attempt)
    return attempts


def _names_its_failures(attempt: Attempt) -> bool:
    return bool(attempt.tests) and not attempt.stopped_early


def _has_all_it_needs(attempt: Attempt) -> bool:
    """The author's own environment may hold a package that the repository does not declare."""
    return attempt.passed or (_names_its_failures(attempt) and not _MISSING_PACKAGE.search(attempt.output))


def _about_tests(project: str, attempts: list[Attempt]) -> str:
    failed = [attempt for attempt in attempts if not attempt.passed]
    if not failed:
        return "The tests pass on the base."
    if _names_its_failures(failed[-1]):
        tests = list(dict.fromkeys(test for attempt in failed for test in attempt.tests))
        how = "fail" if len(failed) == len(attempts) else "failed once and then passed"
        return f"Some tests {how} on the base, and will hold no work back: {wording.names(tests)}."
    if len(failed) < len(attempts):
        return "The tests failed once on the base, and then passed."
    if failed[-1].code is None:
        cause = "do not finish in time on the base. Raise `check_timeout`"
    else:
        cause = f"do not get through on the base. Correct that or {health.setting(project, 'test')}"
    ending = "\n".join(output.excerpt(failed[-1].output).split("\n")[-_LAST_LINES:])
    return f"The tests {cause} in {CONFIG}; until then each change waits for your approval.\n{ending}".strip()


def _keep_script(result: Fitting) -> None:
    """The workspace's own commands did not work, so its tests run with the packages that the author has installed."""
    if result.setup:
        result.notes = [f"`{result.setup}` did not give a tree in which the tests run, so they use your own packages."]
    result.setup = result.format = result.test = result.problem = ""


def _save(workspace: Workspace, project: str, recipe: Recipe) -> None:
    def change(draft: Draft) -> None:
        fields = {name: getattr(recipe, name) or None for name in ("setup", "format", "test", "setup_inputs")}
        known = health.recipes(draft.team.config).get(project) or Recipe()
        if replace(known, **{name: getattr(recipe, name) for name in fields}) == known:
            return
        draft.describe(AUTHOR, f"covey init: how {health.title(project)} is prepared and tested")
        format_version.require_newest(draft)
        text = decode(draft.read(CONFIG) or b"", CONFIG)
        keys = ("projects", project) if project else ("work_tree",)
        if project:  # `repo` may stand alone, as a shorthand. The commands are removed first to keep their order.
            place = {"repo": draft.team.config.projects[project].repo}
            text = nested_yaml.update(text, CONFIG, keys, place | dict.fromkeys(fields))
        draft.write(CONFIG, nested_yaml.update(text, CONFIG, keys, fields).encode())
        if not project:
            _drop_script(draft)

    workspace.write(change)


def _drop_script(draft: Draft) -> None:
    """It lends the author's packages, and so does the implementer's `reads`."""
    draft.write(projects.SCRIPT, None)
    role = decode(draft.read(projects.BUILDER) or b"", projects.BUILDER)
    draft.write(projects.BUILDER, templates.with_settings(role, projects.BUILDER, {"reads": None}).encode())
