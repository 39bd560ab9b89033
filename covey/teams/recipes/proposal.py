"""What a repository's files suggest, before anything has been run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Way:
    """One way to install and test a repository's code in one language."""

    tool: str
    """The program that it needs on this machine."""
    setup: str
    test: str
    formats: tuple[str, ...] = ()
    """The likeliest first."""
    setup_inputs: tuple[str, ...] = ()
