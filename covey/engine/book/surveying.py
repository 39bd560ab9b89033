"""Working out the state of the book from its files and their history.

The whole state is kept for its commit. Its slow parts are kept too, so a new commit costs about what it changed.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import cache, cached_property
from typing import TypeVar

from covey.engine.book.looks import BookHistory, LastLook
from covey.engine.turns.briefs.work_so_far import file_at
from covey.engine.workspace import Workspace
from covey.protocol.book import canon_changes, contents, updating
from covey.protocol.book.builds import BuiltFile
from covey.protocol.book.corrections import CORRECTIONS, Corrections
from covey.protocol.book.state import (
    CRITIC,
    FACT_CHECKER,
    BookState,
    BuildState,
    ChapterState,
    ChapterWork,
    Freshness,
    report_path,
)
from covey.protocol.formats.text import word_count
from covey.protocol.settings.typesetting import look_paths
from covey.protocol.snapshot import Edit, Snapshot, TreeEntry
from covey.protocol.team.permissions import selects
from covey.store.built_files import built_files
from covey.store.git import listing
from covey.store.git.objects import Objects
from covey.store.result_cache import ResultCache

_FOLDERS = (contents.CHAPTERS, f"raporty/{FACT_CHECKER}", f"raporty/{CRITIC}")
_MISSING = ChapterWork(state=Freshness.MISSING)

T = TypeVar("T")


def book_state(workspace: Workspace, snapshot: Snapshot, work: Sequence[Edit] = ()) -> BookState:
    """What `work`, which has not landed yet, changes in the canon counts already."""
    built = built_files(workspace.root)
    pending = {edit.path: edit.after for edit in work if selects(["/kanon/"], edit.path)}
    with closing(ResultCache(workspace.repo)) as results:
        return results.get(
            "book state",
            (snapshot.commit, pending, built),
            BookState,
            lambda: _BookSurvey(workspace.store.objects, snapshot, pending, built, results).state(),
        )


class _BookSurvey:
    def __init__(
        self,
        objects: Objects,
        snapshot: Snapshot,
        pending: Mapping[str, TreeEntry | None],
        built: Sequence[BuiltFile],
        results: ResultCache,
    ) -> None:
        self._snapshot = snapshot
        self._objects = objects
        self._results = results
        self._files = listing.selected(objects, snapshot.commit, contents.PATTERNS)
        self._original = contents.contents(self._files)
        self._editions = contents.editions(self._files)
        self._built = built
        self._history = BookHistory(objects.git, snapshot, _FOLDERS, results)
        self._corrections_file = pending.get(CORRECTIONS, snapshot.entry(CORRECTIONS))
        self._corrections = Corrections.parse(self._text(self._corrections_file))
        pending_facts = {path: entry for path, entry in pending.items() if selects(canon_changes.FACT_PATTERNS, path)}
        self._fact_files_now = {**self._fact_files(snapshot.commit), **pending_facts}
        self._facts_now = self._facts(self._fact_files_now.values())
        self._chapter_blobs = " ".join(self._files[path].oid for path in self._original.chapters)
        self._old_names = cache(self._find_old_names)
        self._changed_facts = cache(self._find_changed_facts)

    def _from_text(self, what: str, path: str, kind: type[T], work_out: Callable[[str], T], *inputs: object) -> T:
        """A result that depends only on the file's text and on `inputs`."""
        file = self._files[path]
        return self._results.get(f"{what} of {path}", (file, inputs), kind, lambda: work_out(self._text(file)))

    @cached_property
    def _names(self) -> canon_changes.NamesInChapters:
        chapters = self._original.chapters
        return canon_changes.NamesInChapters(
            {path: self._from_text("words", path, set[str], canon_changes.distinct_words) for path in chapters}
        )

    def state(self) -> BookState:
        books = [self._original, *(contents.contents(self._files, edition) for edition in self._editions)]
        paratext = [path for book in books for path in book.paths if path not in book.chapters]
        return BookState(
            chapters=[self._chapter(path) for path in self._original.chapters],
            editions=self._editions,
            builds=[self._build(file) for file in self._built],
            paratext_with_old_names={path: self._old_names(path) for path in paratext if self._old_names(path)},
            unread_corrections=self._corrections.unread,
            variants=self._original.variants,
        )

    def _chapter(self, path: str) -> ChapterState:
        change = self._history.last_change(path)
        return ChapterState(
            path=path,
            words=self._from_text("length", path, int, word_count),
            changed=change.when if change else self._snapshot.now,
            fact_check=self._fact_check(path),
            review=self._review(path),
            translations={edition: self._translation(path, edition) for edition in self._editions},
            build=self._in_builds(path),
        )

    def _fact_check(self, path: str) -> ChapterWork:
        look = self._history.last_look(FACT_CHECKER, report_path(FACT_CHECKER, path), path)
        if look is None:
            return ChapterWork(state=Freshness.MISSING, old_names=self._old_names(path))
        bearing = self._results.get(
            f"canon changes that bear on {path}",
            (look.commit, self._fact_files_now, self._files[path], self._chapter_blobs),
            list[str],
            lambda: [line for line in self._facts_since(look, path) if self._names.bears_on(line, path)],
        )
        return self._since("fact check", look, path, bearing, self._old_names(path))

    def _facts_since(self, look: LastLook, path: str) -> list[str]:
        return self._results.get(
            f"canon changes since the fact check of {path}",
            (look.commit, self._fact_files_now),
            list[str],
            lambda: self._changed_facts(tuple(self._fact_files(look.commit).values())),
        )

    def _find_changed_facts(self, files_then: tuple[TreeEntry, ...]) -> list[str]:
        return canon_changes.changed_lines(self._facts(files_then), self._facts_now)

    def _review(self, path: str) -> ChapterWork:
        look = self._history.last_look(CRITIC, report_path(CRITIC, path), path)
        return self._since("review", look, path) if look else _MISSING

    def _translation(self, path: str, edition: str) -> ChapterWork:
        made = contents.in_edition(path, edition)
        translator = updating.writer_of(self._snapshot.team, made)
        look = self._history.last_look(translator.name if translator else "", made, made)
        if look is None or made not in self._files:
            return _MISSING
        return self._since(f"translation into {edition}", look, path, old_names=self._old_names(made))

    def _since(
        self, work: str, look: LastLook, path: str, facts: Sequence[str] = (), old_names: tuple[str, ...] = ()
    ) -> ChapterWork:
        then = self._results.get(f"{path} at its {work}", look.commit, str, lambda: self._version(look.commit, path))
        has_changed = then != self._version(self._snapshot.commit, path)
        return ChapterWork(
            state=Freshness.BEHIND if has_changed or facts or old_names else Freshness.CURRENT,
            chapter_changed=has_changed,
            canon_changes=tuple(facts),
            old_names=old_names,
            sent_back=bool(look.turn and look.turn.sends_back),
        )

    def _version(self, commit: str, path: str) -> str:
        file = file_at(self._objects, commit, path)
        return f"{file.mode} {file.oid}" if file else ""

    def _in_builds(self, path: str) -> ChapterWork:
        originals = [file for file in self._built if file.edition == contents.ORIGINAL]
        blobs = {file.sources.get(path) for file in originals if not self._was_left_out(path, file)}
        if not blobs:
            return _MISSING
        has_changed = blobs != {self._files[path].oid}
        old_names = self._old_names(path)
        state = Freshness.BEHIND if has_changed or old_names else Freshness.CURRENT
        return ChapterWork(state=state, chapter_changed=has_changed, old_names=old_names)

    def _build(self, file: BuiltFile) -> BuildState:
        texts = contents.contents(self._files, file.edition).paths
        paths = [path for path in texts if not self._was_left_out(path, file)]
        looks = [path for path in look_paths(file.edition) if self._snapshot.entry(path)]
        changed = []
        for path in dict.fromkeys([*paths, *looks, *file.sources]):
            entry = self._files.get(path) or self._snapshot.entry(path)
            if entry is None or entry.oid != file.sources.get(path):
                changed.append(path)
        old_names = dict.fromkeys(name for path in paths for name in self._old_names(path))
        return BuildState(
            path=file.path, edition=file.edition, built=file.built, changed=tuple(changed), old_names=tuple(old_names)
        )

    def _was_left_out(self, path: str, file: BuiltFile) -> bool:
        return path not in file.sources and file_at(self._objects, file.commit, path) is not None

    def _find_old_names(self, path: str) -> tuple[str, ...]:
        if not self._corrections:
            return ()
        return self._from_text("old names", path, tuple[str, ...], self._old_names_in, self._corrections_file)

    def _old_names_in(self, text: str) -> tuple[str, ...]:
        forms = self._corrections.old_forms(text)
        return tuple(dict.fromkeys(f"{form.correction.old} → {form.correction.new}" for form in forms))

    def _fact_files(self, commit: str) -> dict[str, TreeEntry]:
        """There are none if this clone does not have the commit."""
        if not commit or not self._objects.root(commit):
            return {}
        return listing.selected(self._objects, commit, canon_changes.FACT_PATTERNS)

    def _facts(self, files: Iterable[TreeEntry | None]) -> list[str]:
        return canon_changes.fact_lines(text for text in map(self._text, files) if "\0" not in text)

    def _text(self, entry: TreeEntry | None) -> str:
        data = self._objects.read(entry.oid) if entry else None
        return (data or b"").decode(errors="replace")
