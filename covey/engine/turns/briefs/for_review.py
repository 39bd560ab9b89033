"""The parts of a brief for a turn in a change or in reviewed work."""

from collections.abc import Callable, Collection, Iterator, Sequence

from covey.engine.turns.open_turn import OpenTurn
from covey.protocol.formats.text import one_line, quoted
from covey.protocol.reviews import briefing
from covey.protocol.snapshot import Edit, Snapshot
from covey.protocol.turns import brief_parts
from covey.protocol.turns.brief_parts import BriefPart
from covey.store.git import diffs

_WEAKENED_CHARS = 3000


def parts(
    open_turn: OpenTurn, snapshot: Snapshot, reported: Collection[str], work: Callable[[], Sequence[Edit]]
) -> Iterator[BriefPart]:
    """`reported` has the turns whose reports the brief holds already, and `work` gives all that has changed so far."""
    role = open_turn.role
    task = open_turn.task
    tasks = briefing.work_so_far(snapshot, task)
    if not tasks:
        return
    is_reviewing = briefing.is_reviewing(snapshot, role, task)
    yield from briefing.background(snapshot, task, tasks, reported, for_review=is_reviewing)
    if is_reviewing:
        yield briefing.test_result(snapshot, tasks)
        yield _weakened_tests(open_turn, work())
        yield BriefPart("Your verdict", briefing.instructions(snapshot, role, task))


def _weakened_tests(open_turn: OpenTurn, work: Sequence[Edit]) -> BriefPart:
    from covey.checks.code import weakened_tests

    objects = open_turn.site.objects
    sources = []
    for edit in diffs.paired(objects, [edit for edit in work if weakened_tests.is_source(edit.path)]):
        before, after = (diffs.text_of(objects, entry) or "" for entry in (edit.before, edit.after))
        sources.append(weakened_tests.SourceEdit(edit.old_path, edit.path, before, after))
    found = {
        "Deleted, renamed or commented out": list(weakened_tests.deleted(sources)),
        "Skipped, or set to run alone": list(weakened_tests.skipped(sources)),
    }
    paragraphs = []
    for heading, lines in found.items():
        if lines:
            shown = "\n".join(one_line(open_turn.guard.redact(line), 300) for line in lines)
            paragraphs.append(f"{heading}:\n{quoted(shown)}")
    title = "Tests that this work takes away (each needs a reason)"
    return brief_parts.cut(title, "weakened-tests", "\n\n".join(paragraphs), _WEAKENED_CHARS)
