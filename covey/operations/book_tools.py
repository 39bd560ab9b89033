"""What this machine lacks for building the book."""

from covey.engine.typesetting import programs


def missing_typesetters() -> list[str]:
    """For each, what is missing and how to install it."""
    obstacles = map(programs.obstacle, (programs.PANDOC, programs.TYPST))
    return [str(obstacle) for obstacle in obstacles if obstacle]
