"""What `covey clean` shows."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence

from rich.filesize import decimal

from covey.engine.cleaning.holdings import Holding, HoldingKind
from covey.operations.views import spans
from covey.operations.views.spans import Span

_NAMES = {
    HoldingKind.TREES: "private work trees",
    HoldingKind.PACKAGES: "downloaded packages",
    HoldingKind.KEPT_WORK: "kept work",
    HoldingKind.IGNORED_FILES: "git-ignored files of turns that landed",
    HoldingKind.SET_ASIDE: "files that were set aside",
    HoldingKind.TRANSCRIPTS: "transcripts of runs",
    HoldingKind.PROJECT_CLONE: "a project's clone",
    HoldingKind.CACHE: "the cache",
    HoldingKind.HELPER_FILES: "helper files",
}
_SHOWN_WITH_PLACE = (HoldingKind.TREES, HoldingKind.SET_ASIDE, HoldingKind.PROJECT_CLONE)


def _size(holdings: Iterable[Holding]) -> str:
    return decimal(sum(holding.size for holding in holdings))


def _title(workspace: str) -> str:
    if not workspace:
        return "Elsewhere on this machine"
    return workspace if os.path.exists(workspace) else f"{workspace} (deleted, moved or not mounted)"


def _fate(holding: Holding, *, is_done: bool) -> str:
    if holding.goes:
        return "freed" if is_done else "can be freed"
    if holding.goes_with_all:
        return "stays; --all frees it"
    place = f" ({holding.place})" if holding.kind in _SHOWN_WITH_PLACE else ""
    return f"stays: {holding.why}{place}"


def listing(holdings: Sequence[Holding], *, is_done: bool) -> list[Span]:
    """For each workspace, one row for all holdings of one kind and one fate."""
    grouped: dict[str, dict[tuple[HoldingKind, str], list[Holding]]] = defaultdict(lambda: defaultdict(list))
    for holding in sorted(holdings, key=lambda holding: not holding.workspace):
        grouped[holding.workspace][holding.kind, _fate(holding, is_done=is_done)].append(holding)
    view = []
    for workspace, rows in grouped.items():
        cells = [(_size(alike).rjust(9), _NAMES[kind], fate) for (kind, fate), alike in rows.items()]
        view += [Span(_title(workspace), "bold"), *spans.table(cells, "  "), Span("")]
    return view


def total(holdings: Sequence[Holding], *, is_done: bool) -> list[Span]:
    if not holdings:
        return [Span("covey holds nothing on this machine outside your workspaces.")]
    going = [holding for holding in holdings if holding.goes]
    staying = [holding for holding in holdings if not holding.goes]
    if not going:
        said = "There is nothing to free."
    else:
        said = f"Freed {_size(going)}." if is_done else f"{_size(going)} can be freed."
    return [Span(f"{said} What stays takes {_size(staying)}." if staying else said)]
