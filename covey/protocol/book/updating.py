"""The chains that bring fact checks and translations up to date."""

from collections.abc import Iterator, Sequence

from covey.errors import BadInput
from covey.protocol.book.contents import in_edition
from covey.protocol.book.state import FACT_CHECKER, BookState, ChapterState, ChapterWork, Freshness, report_path
from covey.protocol.formats.text import one_line
from covey.protocol.layout import inside
from covey.protocol.settings.chains import ChainPlan, ChainStep
from covey.protocol.settings.role import Role
from covey.protocol.tasks.chain_plans import ChainOrder
from covey.protocol.team.permissions import may_write
from covey.protocol.team.team import Team

_ROUNDS = 2
_LISTED_CHANGES = 20
_MEND = "Change only what disagrees with the canon or with the fact check's findings. If nothing does, change nothing."


def is_due(book: BookState) -> bool:
    """Whether `orders` has anything to do."""
    return bool(book.paratext_with_old_names) or any(
        chapter.fact_check.state is not Freshness.CURRENT or _editions_to_update(chapter) for chapter in book.chapters
    )


def orders(team: Team, book: BookState) -> Iterator[ChainOrder]:
    """In the book's order, and each translation after its original."""
    for chapter in book.chapters:
        if chapter.fact_check.state is not Freshness.CURRENT:
            yield _recheck(team, chapter)
        for edition in _editions_to_update(chapter):
            path = in_edition(chapter.path, edition)
            mandate = f"Bring {path} up to date with {chapter.path}"
            yield _for_one_role(team, path, mandate, chapter.translations[edition].old_names)
    for path, old_names in book.paratext_with_old_names.items():
        yield _for_one_role(team, path, f"Correct the names in {path}, and change nothing else", old_names)


def _may_be_rewritten(fact_check: ChapterWork) -> bool:
    return bool(fact_check.canon_changes or fact_check.old_names)


def _editions_to_update(chapter: ChapterState) -> list[str]:
    return [
        edition
        for edition, work in chapter.translations.items()
        if work.state is Freshness.BEHIND or (work.state is Freshness.CURRENT and _may_be_rewritten(chapter.fact_check))
    ]


def _recheck(team: Team, chapter: ChapterState) -> ChainOrder:
    """No writer is sent to a chapter that has only been edited: the words may be the author's own."""
    path = chapter.path
    work = chapter.fact_check
    check = ChainStep(role=FACT_CHECKER, order=f"Check the chapter's facts, into {report_path(FACT_CHECKER, path)}")
    if not _may_be_rewritten(work):
        return ChainOrder(mandate=f"Check the facts of {path}", plan=ChainPlan(steps=(check,)), file=path)
    plan = ChainPlan(steps=(ChainStep(role=_writer(team, path), order=_MEND), check), rounds=_ROUNDS)
    mandate = f"Bring {path} into line with the canon"
    mandate += _listing("Names to correct", work.old_names)
    mandate += _listing("Lines that were added to the canon, or removed from it", work.canon_changes)
    return ChainOrder(mandate=mandate, plan=plan, file=path)


def _for_one_role(team: Team, path: str, mandate: str, old_names: Sequence[str]) -> ChainOrder:
    plan = ChainPlan(steps=(ChainStep(role=_writer(team, path)),))
    return ChainOrder(mandate=mandate + _listing("Names to correct", old_names), plan=plan, file=path)


def _listing(title: str, lines: Sequence[str]) -> str:
    shown = [f"- {one_line(line, 300)}" for line in lines[:_LISTED_CHANGES]]
    if lines[_LISTED_CHANGES:]:
        shown.append(f"- and {len(lines) - _LISTED_CHANGES} more")
    return "\n".join([f"\n\n{title}:", *shown]) if shown else ""


def writer_of(team: Team, path: str) -> Role | None:
    """The role that makes the file from an original, or else the first that may write it."""
    able = [role for role in team.roles if may_write(role, path)]
    translators = [role for role in able if any(inside(path, place) for place in role.context.original_paths())]
    return next(iter(translators or able), None)


def _writer(team: Team, path: str) -> str:
    role = writer_of(team, path)
    if role is None:
        raise BadInput(f"No role may write {path}.", "Add its folder to `writes` in a role's file.")
    return role.name
