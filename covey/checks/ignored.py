"""Telling a role that the checks ran without its git-ignored files."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from covey.checks.changes import Finding

IGNORED = "ignored files"
_NAMED = 10
_CACHE = re.compile(
    r"(?:^|/)(?:__pycache__|\.(?:pytest|mypy|ruff)_cache|\.hypothesis|\.tox|\.nox|\.?venv|node_modules|[^/]+\.egg-info)/"
    r"|(?:\.py[co]|(?:^|/)(?:\.coverage|\.eslintcache|\.DS_Store))$"
)


def without_caches(paths: Sequence[str]) -> list[str]:
    """Of git-ignored files, those that may be somebody's work. Tools make the others again by themselves."""
    return [path for path in paths if not _CACHE.search(path)]


def _is_left_by_a_tool(path: str) -> bool:
    return any(part.startswith(".") or part in ("__pycache__", "node_modules", "venv") for part in path.split("/"))


def missed(paths: Sequence[str], complaints: str) -> list[str]:
    """The files whose name or folder the checks' output mentions."""
    words = set(re.findall(r"[\w-]+", complaints))
    files = (PurePosixPath(path) for path in paths if not _is_left_by_a_tool(path))
    return [str(file) for file in files if file.stem in words or file.parent.name in words]


def finding(paths: Sequence[str], complaints: str) -> Finding:
    """Those that seem to be missed come first, and what tools leave behind comes last."""
    first = set(missed(paths, complaints))
    ranked = sorted(paths, key=lambda path: (path not in first, _is_left_by_a_tool(path), path.count("/")))
    shown = ", ".join(ranked[:_NAMED])
    if len(paths) > _NAMED:
        shown += f" and {len(paths) - _NAMED} more"
    return Finding(
        IGNORED,
        f"git ignores {shown}. Such files are not committed, so the checks ran without them. "
        "If the work needs one, move it to a path that is not ignored, or ask the author to change `.gitignore`.",
    )
