"""What a build of the book says beside its files."""

import shlex

from covey.operations.book_build import BuildOutcome


def remarks(built: BuildOutcome) -> list[str]:
    lines = list(built.warnings)
    if built.unsaved:
        lines.append(f"Your latest changes are not in the book. Run `covey save {shlex.join(built.unsaved)}` first.")
    return lines + [f"No {format}: {obstacle}" for format, obstacle in built.skipped.items()]


def failures(built: BuildOutcome) -> list[str]:
    return [f"No {format}: {error}" for format, error in built.failures.items()]
