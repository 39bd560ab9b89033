"""Setting up a workspace, in a new folder or in a repository that has work of its own."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from covey.actor import THE_AUTHOR, Actor
from covey.errors import BadInput
from covey.operations.readiness import obstacles
from covey.protocol import layout
from covey.protocol.formats import yaml_text
from covey.protocol.formats.text import append, counted, decode, is_utf8
from covey.protocol.layout import AUTHOR, CHECKS, CONFIG, ROLES, TAKEN
from covey.protocol.record import kind_of
from covey.protocol.settings.config import NEWEST_FORMAT, language_tag, parse_config
from covey.protocol.settings.role import role_name
from covey.protocol.snapshot import Draft
from covey.protocol.tasks import earlier_files
from covey.protocol.team.team import Team
from covey.store import init_repo
from covey.store.init_repo import File, NewWorkspace
from covey.store.repo_paths import peek
from covey.teams import choose_runtimes, originals, projects
from covey.teams import files as templates
from covey.teams.choose_runtimes import RuntimeChoice, Wish
from covey.teams.files import APPENDED, Files
from covey.teams.template import Template

if TYPE_CHECKING:
    from covey.operations.fitting import Fitting
    from covey.operations.project_entries import NewProjects


@dataclass
class InitOutcome:
    root: Path
    branch: str
    team: Template | None
    """`None` if the workspace had its team already."""
    new_repository: bool
    committed: list[str] = field(default_factory=list)
    roles: dict[str, list[str]] = field(default_factory=dict)
    """Names by runtime and model."""
    notes: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    """Why roles cannot run on this machine yet."""
    next: list[str] = field(default_factory=list)
    code: "list[Fitting]" = field(default_factory=list)
    """For each code repository, its commands and what came of them on its base."""


def survey(folder: Path | None, actor: Actor = THE_AUTHOR) -> NewWorkspace:
    """Where the workspace will be. A new or empty folder gets a repository of its own.

    The exception is an empty current folder inside a workspace: that workspace is meant.
    """
    actor.must_be_outside_turn("init")
    place = folder.expanduser() if folder else Path.cwd()
    fresh = not place.exists() or (place.is_dir() and not any(place.iterdir()))
    inside = folder is None and any((above / CONFIG).exists() for above in place.parents)
    target = init_repo.survey(place, own=fresh and not inside)
    if target.root == Path.home().resolve() and not is_workspace(target):
        raise BadInput("That is your whole home folder.", "Name a folder for the team, as in `covey init my-team`.")
    return target


def is_workspace(target: NewWorkspace) -> bool:
    return bool(target.committed([CONFIG]))


def suggested(target: NewWorkspace) -> Template:
    return Template.SOFTWARE if projects.detect(target.root) else Template.BOOK


def init(
    target: NewWorkspace,
    team: Template | None = None,
    wish: Wish | None = None,
    language: str = "",
    places: Sequence[str] = (),
    show: Callable[[str], None] = lambda text: None,
) -> InitOutcome:
    """Add what is missing and commit it, replacing no file. A `wish`, a `language` and projects also change a team.

    `places` are the projects' paths or URLs. `show` gets the output of their commands.
    """
    root = target.root
    new_projects = None
    if places:
        from covey.operations.project_entries import NewProjects

        new_projects = NewProjects(places, root)
        team = team or (None if is_workspace(target) else Template.SOFTWARE)
    language = _language(language) if language else ""
    cast = choose_runtimes.choose(wish or Wish(), os.environ)
    own_config = peek(root / CONFIG)
    shared = bool(own_config and parse_config(own_config).remote) and is_workspace(target)
    has_team = is_workspace(target) or bool(own_config and not team and any((root / ROLES).glob("*.md")))
    result = InitOutcome(root, target.branch, None if has_team else team or suggested(target), target.repo is None)
    files = templates.common()
    additions = {path: files.pop(path) for path in APPENDED}
    if is_workspace(target):
        del files[TAKEN]
    if result.team:
        files |= cast.applied_to(_team_files(result, result.team, language, new_projects))
        files[originals.RECORD] = originals.current(result.team, root, on_projects=bool(places)).text()
        result.notes += _overlaps(root, files)
    elif team and not (wish or language or places):
        result.notes.append("The team stays as it is. `--runtime` and `--model` change what its roles run on.")
    if own_config:
        files[CONFIG] = own_config.decode()
    elif result.team:
        files |= _setting_tasks_aside(result, files)
    # A commit made only here would stop the checkout from following its remote.
    wanted = {} if shared else _free(target, files, result) | dict(_appended(target, additions, result))
    if CONFIG not in wanted and not is_workspace(target):
        raise BadInput(f"{CONFIG} is staged, empty or not a plain file.", "Commit it or move it aside.")
    if wanted:
        init_repo.write_and_commit(
            target, wanted, f"[{AUTHOR}] covey init{f': the {result.team} team' if result.team else ''}\n"
        )
    result.committed = sorted(wanted)
    if language and (own_config or not result.team):
        _set_language(result, language)
    if new_projects or (result.team is Template.SOFTWARE and projects.SCRIPT in wanted):
        _fit_to_code(result, new_projects, show)
    if wish and not result.team:
        _recast(result, cast)
    else:
        _describe(result, _on_disk(root))
    if wish and result.team and not result.roles:
        result.notes.append("This team has no roles yet, so name the runtime and model in each role's file.")
    return result


def as_file(text: str) -> File:
    return File(text.encode(), text.startswith("#!"))


def _language(text: str) -> str:
    from babel import localedata

    try:
        tag = language_tag(text)
    except ValueError as error:
        raise BadInput(f"--language: {error}.") from None
    if not localedata.exists(tag.partition("-")[0]):
        raise BadInput(f"--language: no language has the code `{tag}`.", "Give one such as pl, en or de.")
    return tag


def _set_language(result: InitOutcome, language: str) -> None:
    from covey.engine.workspace import Workspace

    def change(draft: Draft) -> bool:
        if draft.team.config.language == language:
            return False
        text = decode(draft.read(CONFIG) or b"", CONFIG)
        draft.describe(AUTHOR, f"covey init: the language is {language}")
        draft.write(CONFIG, yaml_text.update(text, CONFIG, {"language": language}).encode())
        return True

    with Workspace(result.root, warn=result.notes.append) as workspace:
        if workspace.write(change):
            result.committed = sorted({*result.committed, CONFIG})


def _team_files(result: InitOutcome, team: Template, language: str, new_projects: "NewProjects | None") -> Files:
    files = templates.of_team(team)
    files[CONFIG] = templates.placed(files[CONFIG], result.branch, language)
    result.next = templates.next_steps(team)
    if team is Template.BOOK:
        from covey.operations.book_tools import missing_typesetters

        result.notes += missing_typesetters()
    if new_projects:
        files[CONFIG] = new_projects.added_to(files[CONFIG])
    if team is not Template.SOFTWARE:
        return files
    if new_projects:
        return projects.for_other_repositories(files)
    tests = projects.detect(result.root)
    if tests:
        result.next.insert(0, f"covey check --role implementer {tests.marker}  # try the tests in the sandbox")
    else:
        result.notes.append(
            f"No tests were found, so none run. Add a line such as `checks: ['make test #']` to {CONFIG}."
        )
    return projects.with_tests(files, tests)


def _setting_tasks_aside(result: InitOutcome, files: Files) -> Files:
    """Markdown that is in `tasks/` already was not written as orders to this team."""
    paths = (path.relative_to(result.root).as_posix() for path in (result.root / layout.TASKS).rglob("*"))
    earlier = [path for path in paths if kind_of(path) and is_utf8(path) and path not in files]
    if not earlier:
        return {}
    result.notes.append(
        f"{layout.TASKS}/ has {counted(len(earlier), 'Markdown file')} already, which covey leaves alone. "
        f"`covey task import {layout.TASKS}` makes tasks of them."
    )
    config = yaml_text.update(files[CONFIG], CONFIG, {"format": NEWEST_FORMAT})  # an older covey would run them
    return {earlier_files.LIST: earlier_files.listing_of(earlier).decode(), CONFIG: config}


def _fit_to_code(result: InitOutcome, new_projects: "NewProjects | None", show: Callable[[str], None]) -> None:
    from covey.operations import init_code

    root = result.root
    fitted = init_code.to_projects(root, new_projects, show) if new_projects else init_code.to_own_code(root, show)
    result.code = fitted.code
    result.notes += fitted.notes
    if fitted.has_new_settings:
        result.committed = sorted({*result.committed, CONFIG} - {projects.SCRIPT})


def _overlaps(root: Path, files: Files) -> Iterator[str]:
    """Folders that were there first, and that covey will now read as its own."""
    meanings = {ROLES: "roles", layout.EVENTS: "events", layout.MEMORY: "the roles' memory"}
    for folder, meaning in meanings.items():
        found = (root / folder).glob("*.md" if folder == ROLES else "**/*.md")
        if any(path.name.lower() != "readme.md" and path.relative_to(root).as_posix() not in files for path in found):
            yield f"{folder}/ has Markdown files already, which covey will read as {meaning}."
    scripts = [path for path in (root / CHECKS).glob("*") if f"{CHECKS}/{path.name}" not in files]
    if any(path.is_file() and os.access(path, os.X_OK) for path in scripts):
        yield f"{CHECKS}/ has programs already, which covey will run before each commit of a role."


def _free(target: NewWorkspace, files: Files, result: InitOutcome) -> dict[str, File]:
    """The files whose place is free, or holds just what an interrupted run wrote."""
    taken = target.committed(list(files)) | target.changed(list(files))
    free = {}
    kept = []
    for path, text in files.items():
        place = target.root / path
        file = as_file(text)
        for folder in place.parents[: path.count("/")]:
            if folder.is_symlink() or folder.is_file():
                raise BadInput(f"{folder} is not a plain folder, and covey needs one there.", "Move it aside.")
        if path not in taken and not place.is_symlink() and (not place.exists() or peek(place) == file.data):
            free[path] = file
        else:
            kept.append(path)
    if kept and result.team:
        result.notes.append(f"Kept as they were: {', '.join(kept)}.")
    return free


def _appended(target: NewWorkspace, additions: Files, result: InitOutcome) -> Iterator[tuple[str, File]]:
    """Each goes below what its file has, unless that would commit or disturb the author's work."""
    committed = target.committed(list(additions))
    changed = target.changed(list(additions))
    for path, addition in additions.items():
        place = target.root / path
        data = peek(place)
        clean = path not in changed and not place.is_symlink()
        if clean and path not in committed and (not place.exists() or data == addition.encode()):
            if result.team or not is_workspace(target):
                yield path, as_file(addition)
        elif addition.partition("\n")[0].encode() in data:
            continue
        elif clean and path in committed and b"\0" not in data:
            text = append(data.decode(errors="surrogateescape"), f"\n{addition}" if data.strip() else addition)
            yield path, File(text.encode(errors="surrogateescape"), os.access(place, os.X_OK))
        else:
            result.notes.append(f"{path} was left alone. Once it is committed as plain text, `covey init` adds to it.")


def _recast(result: InitOutcome, cast: RuntimeChoice) -> None:
    """Move the model roles of a team that exists. Its checkout may lag behind, so this is an ordinary transaction."""
    from covey.engine.workspace import Workspace
    from covey.protocol.team import holds

    def change(draft: Draft) -> tuple[list[str], Team]:
        models = {role.name for role in draft.team.roles if role.runtime.is_model}
        files = {
            path: decode(data, path) for path, (_, data) in draft.files(ROLES).items() if role_name(path) in models
        }
        moved = {path: text for path, text in cast.applied_to(files).items() if text != files[path]}
        draft.describe(AUTHOR, f"covey init: the roles run on {cast.runtimes[0]} {cast.model}")
        for path, text in moved.items():
            draft.write(path, text.encode())
            holds.lift(draft, role_name(path), holds.HoldReason.REJECTED, holds.HoldReason.LIMITED, fallback=False)
        return list(moved), draft.team

    with Workspace(result.root, warn=result.notes.append) as workspace:
        moved, team = workspace.write(change)
    result.committed = sorted({*result.committed, *moved})
    others = [role.name for role in team.roles if role.runtime not in cast.runtimes]
    if others:
        result.notes.append(f"Command and attached roles stay as they are: {', '.join(others)}.")
    _describe(result, team)


def _on_disk(root: Path) -> Team:
    return Team(peek(root / CONFIG), {f"{ROLES}/{path.name}": peek(path) for path in (root / ROLES).glob("*")})


def _describe(result: InitOutcome, team: Team) -> None:
    root = result.root
    for role in team.roles:
        result.roles.setdefault(f"{role.runtime} {role.model}".strip(), []).append(role.name)
    result.missing = [*obstacles(team.roles, os.environ), *map(str, team.broken)]
    if result.team and result.new_repository:
        tops = {path.partition("/")[0] for path in result.committed} | {".git"}
        if any(path.name not in tops for path in root.iterdir()):
            result.notes.append(
                "Your own files are not committed, so no role sees them yet. `covey save FILES` does it."
            )
