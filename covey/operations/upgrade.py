"""Merging the roles and scripts that covey ships now with a workspace's own copies."""

from collections.abc import Collection
from difflib import unified_diff
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from covey.engine.workspace import Workspace
from covey.errors import BadFile, BadInput
from covey.protocol.formats.text import decode, tidy
from covey.protocol.layout import AUTHOR
from covey.protocol.snapshot import EXECUTABLE, PLAIN, Draft, Snapshot, TreeEntry
from covey.store.git.objects import Objects
from covey.teams import mends, originals, projects
from covey.teams.merge import merge
from covey.teams.originals import RECORD, Originals


class FileState(StrEnum):
    ADDED = "added"
    MERGED = "merged"
    CONFLICT = "conflict"
    """The author has to choose, for the reason in `problem`. The file stays as it is."""
    UNREADABLE = "unreadable"


class FileUpgrade(Struct, frozen=True):
    path: str
    state: FileState
    before: str = ""
    after: str = ""
    """For a conflict, what taking the shipped side would give."""
    problem: str = ""

    @property
    def is_written(self) -> bool:
        return self.state in (FileState.ADDED, FileState.MERGED)

    def diff(self) -> str:
        before = tidy(self.before).splitlines()
        after = tidy(self.after).splitlines()
        return "\n".join(unified_diff(before, after, f"yours/{self.path}", f"upgraded/{self.path}", lineterm=""))


class Upgrade(Struct, frozen=True):
    files: list[FileUpgrade]
    kept: list[str]
    """Files whose shipped changes the author has turned down."""
    mends: list[str]
    """The faults that it would end."""
    unmended: list[str]
    """Those that it would leave, each with what to do by hand."""
    record: Originals
    """What the next upgrade merges from."""

    @property
    def commits(self) -> bool:
        return bool(self.kept) or any(file.is_written for file in self.files)


def plan(workspace: Workspace, take: Collection[str] = (), keep: Collection[str] = ()) -> Upgrade:
    """In the files of `take` the shipped side of a conflict wins. Those of `keep` stay as they are."""
    workspace.actor.must_be_author("upgrade")
    both = set(take) & set(keep)
    if both:
        raise BadInput(f"{min(both)} is named by both --take and --keep.", "Choose one.")
    workspace.catch_up()
    objects = workspace.store.objects
    with workspace.look() as snapshot:
        earlier = originals.of_workspace(snapshot)
        shipped = originals.current(earlier.team, workspace.root, on_projects=bool(snapshot.team.config.projects))
        found = {
            path: _file(snapshot, path, earlier.files.get(path), text, objects) for path, text in shipped.files.items()
        }
        files = {path: file for path, file in found.items() if file}
        _hold_back_other_tests(files, earlier, shipped)
        due = list(mends.due(snapshot))
        _add_settings(snapshot, files, due)
        unknown = {*take, *keep} - files.keys()
        if unknown:
            choices = f"It would change: {', '.join(files)}." if files else "Everything is up to date."
            raise BadInput(f"The upgrade has nothing for {min(unknown)}.", choices)
    record = earlier.files | shipped.files
    tests = shipped.tests or earlier.tests
    for path, file in list(files.items()):
        if path in keep:
            del files[path]
        elif path in take and file.state is FileState.CONFLICT:
            files[path] = FileUpgrade(path, FileState.MERGED, file.before, file.after)
        elif not file.is_written:  # it is offered again next time
            record[path] = earlier.files.get(path, "")
            if path == projects.SCRIPT:
                tests = earlier.tests
    written = {path for path, file in files.items() if file.is_written}
    return Upgrade(
        files=list(files.values()),
        kept=sorted(keep),
        mends=[mend.fault for mend in due if mend.path in written],
        unmended=[f"{mend.fault} {mend.by_hand}" for mend in due if mend.path not in written],
        record=Originals(earlier.team, record, tests),
    )


def _file(snapshot: Snapshot, path: str, original: str | None, shipped: str, objects: Objects) -> FileUpgrade | None:
    entry = snapshot.entry(path)
    if entry is None:  # one that was shipped before has been deleted on purpose
        return FileUpgrade(path, FileState.ADDED, after=shipped) if original is None else None
    if original == shipped or originals.is_filled_in(path) or entry.mode not in (PLAIN, EXECUTABLE):
        return None
    try:
        own = decode(snapshot.read(path) or b"", path)
        merged = merge(path, original or "", own, shipped, objects)
    except BadFile as problem:
        return FileUpgrade(path, FileState.UNREADABLE, problem=str(problem))
    if merged.text == own:
        return None
    if merged.clean:
        return FileUpgrade(path, FileState.MERGED, own, merged.text)
    return FileUpgrade(path, FileState.CONFLICT, own, merged.text, "You changed the same part.")


def _hold_back_other_tests(files: dict[str, FileUpgrade], earlier: Originals, shipped: Originals) -> None:
    """Let the author decide when the test check would be written for other tests than before.

    This clone may just lack the virtual environment, or the project may have gained a second language.
    """
    file = files.get(projects.SCRIPT)
    if file and file.state is not FileState.UNREADABLE and earlier.tests not in ("", shipped.tests):
        problem = f"It was written for {earlier.tests}, and in this clone covey would write it for {shipped.tests}."
        files[file.path] = replace(file, state=FileState.CONFLICT, problem=problem)


def _add_settings(snapshot: Snapshot, files: dict[str, FileUpgrade], due: list[mends.Mend]) -> None:
    """The settings that the author's roles need under today's defaults, shipped or not."""
    for mend in due:
        if mend.rewrite is None:
            continue
        own = decode(snapshot.read(mend.path) or b"", mend.path)
        file = files.get(mend.path) or FileUpgrade(mend.path, FileState.MERGED, own, own)
        if file.state is not FileState.UNREADABLE:
            files[mend.path] = replace(file, after=mend.rewrite(file.after))


def commit(workspace: Workspace, upgrade: Upgrade) -> list[str]:
    """Commit exactly what the plan showed. Returns the paths of the changed files."""
    workspace.actor.must_be_author("upgrade")
    written = [file for file in upgrade.files if file.is_written]

    def change(draft: Draft) -> None:
        for file in written:
            entry = draft.entry(file.path)
            if (draft.read(file.path) or b"") != file.before.encode():
                raise BadInput(f"{file.path} has changed meanwhile.", "Run `covey upgrade` again.")
            draft.write(file.path, file.after.encode())
            is_script = entry.mode == EXECUTABLE if entry else file.after.startswith("#!")
            stored = draft.entry(file.path)
            if is_script and stored:
                draft.place(file.path, TreeEntry(EXECUTABLE, stored.oid))
        _ = draft.team.config  # one that cannot be read would stop the whole team
        draft.write(RECORD, upgrade.record.text().encode())
        draft.describe(AUTHOR, f"covey upgrade: {', '.join(file.path for file in written) or 'nothing is taken'}")

    workspace.write(change)
    return [file.path for file in written]
