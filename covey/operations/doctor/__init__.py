"""`covey doctor`: what stops the team or is going badly. It calls no model, and changes no file and no branch."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from covey.actor import THE_AUTHOR, Actor
from covey.checks.book.unreadable import unreadable
from covey.checks.guard import SECRETS, Guard
from covey.engine.workspace import Workspace
from covey.errors import BadFile, BadInput, CoveyError
from covey.operations.doctor import files, machine, preparing, publishing, repository, settings, work
from covey.operations.doctor.finding import Area, Diagnosis, Level, error, warning
from covey.protocol import layout
from covey.protocol.inbox import intake
from covey.protocol.layout import CONFIG, ROLES
from covey.protocol.settings.config import FORMAT
from covey.protocol.tasks import earlier_files
from covey.protocol.tasks.task import UNFINISHED, Task
from covey.protocol.team.team import Team
from covey.store.git import setting_up, worktree
from covey.store.git.command import Git, names
from covey.store.repo_paths import RepoPaths, find_repo, peek

Report = dict[Area, list[Diagnosis]]
"""An area that could not be examined is missing."""

_TASKS = 1000
"""So many unfinished tasks are searched for misspelt keys."""


def examine(folder: Path, actor: Actor = THE_AUTHOR) -> Report:
    actor.must_be_outside_turn("doctor")
    try:
        repo = find_repo(folder)
        setting_up.require_version()
    except CoveyError as problem:
        return {Area.GIT: [error(problem)]}
    saved = files.read(repo.root, [*layout.FILES, *files.under(repo.root, ROLES)])
    report: Report = {Area.GIT: [], Area.FILES: [*files.names(repo.root), *files.checks(repo.root)]}
    team = Team(saved.get(CONFIG), saved)
    flagged = dict[str, str]()
    unprepared: list[Diagnosis] = []
    try:
        with Workspace(repo.root) as workspace:
            dirty = worktree.status(Git.at(repo), untracked="all")
            saved |= files.read(repo.root, (file.path for file in dirty if layout.is_protocol(file.path)))
            with workspace.read() as snapshot:
                team = team if CONFIG in saved else snapshot.team
                paths = [task.path for task in snapshot.find(Task, state=UNFINISHED, limit=_TASKS)]
                report[Area.FILES] += map(error, snapshot.broken(except_in={file.path for file in dirty}))
                flagged = workspace.pickup.flagged(snapshot, [file.path for file in dirty])
            report[Area.GIT] += repository.examine(workspace, dirty)
            with suppress(BadInput):  # a broken covey.yaml is named among the files
                report[Area.GIT] += publishing.examine(workspace, team.config)
                unprepared = list(preparing.examine(workspace, team))
            report[Area.WORK] = _work(workspace, {file.path: saved[file.path] for file in dirty if file.path in saved})
    except CoveyError as problem:
        report[Area.FILES if getattr(problem, "path", "") else Area.GIT].append(error(problem))
        if not report[Area.GIT]:
            del report[Area.GIT]  # the remote is unknown
        if CONFIG not in saved:
            return {area: found for area, found in report.items() if found}
        paths = files.under(repo.root, layout.TASKS, layout.MEMORY)
    guard = _examine_team(team, saved, repo, report)
    report[Area.MACHINE] += unprepared
    earlier = peek(repo.root / earlier_files.LIST)
    own = {
        path: data
        for path, data in (files.read(repo.root, paths) | saved).items()
        if not earlier_files.holds(earlier, path)
    }
    report[Area.FILES] += _contents(own, guard, flagged)
    report[Area.FILES] += _held_back(flagged.values(), report[Area.FILES])
    return _presentable(report, guard)


def _held_back(reasons: Iterable[str], found: Iterable[Diagnosis]) -> list[Diagnosis]:
    """Why saved edits are not committed, where no other finding says the same."""
    known = {whole for finding in found for whole in (finding.text, f"{finding.text} {finding.remedy}")}
    return [error(why, "Then save the file again, and covey commits it.") for why in reasons if why not in known]


def _work(workspace: Workspace, edits: dict[str, bytes]) -> list[Diagnosis]:
    """As it will stand once the saved edits are committed. The draft is dropped."""
    with workspace.store.draft() as draft:
        for path, data in edits.items():
            if all(finding.level is not Level.ERROR for finding in files.contents(path, data)):
                draft.write(path, data)
        with suppress(BadFile):  # it is named among the files
            intake.take_in(draft)
        return list(work.examine(workspace, draft))


def _examine_team(team: Team, saved: dict[str, bytes], repo: RepoPaths, report: Report) -> Guard:
    """Under a broken covey.yaml the roles are still tried on this machine."""
    with suppress(BadInput):
        report[Area.SETTINGS] = list(settings.examine(team, repo.root))
    if Area.SETTINGS not in report:
        team = Team(f"format: {FORMAT}".encode(), saved)
    report[Area.FILES] += map(error, team.broken)
    own = (path for path in names(Git.at(repo).attempt("ls-files", "-z").out) if not layout.is_protocol(path))
    report[Area.FILES] += (
        warning(text, "Then commit it with `covey save FILES`.")
        for text in unreadable(repo.root, team.config.quotes.sources, own)
    )
    guard = Guard(team.config, team.roles, os.environ, repo.root)
    report[Area.MACHINE] = list(machine.examine(team, guard, repo.root))
    return guard


def _contents(saved: dict[str, bytes], guard: Guard, flagged: Collection[str]) -> Iterator[Diagnosis]:
    for path, data in sorted(saved.items()):
        yield from files.contents(path, data)
        if path in flagged:
            continue  # its secrets are named already
        yield from (
            error(hit.text, "If it was ever committed, replace the secret too.")
            for hit in guard.findings(data.decode(errors="replace"), path)
            if hit.check == SECRETS
        )


def _presentable(report: Report, guard: Guard) -> Report:
    """Each finding once, errors first, and with no secret in it."""
    seen: set[str] = set()

    def fresh(findings: Iterable[Diagnosis]) -> Iterator[Diagnosis]:
        for finding in sorted(findings, key=lambda finding: finding.level is not Level.ERROR):
            if finding.text not in seen:
                seen.add(finding.text)
                text, remedy = (guard.redact(part, any_case=True) for part in (finding.text, finding.remedy))
                yield replace(finding, text=text, remedy=remedy)

    return {area: list(fresh(report[area])) for area in Area if area in report}
