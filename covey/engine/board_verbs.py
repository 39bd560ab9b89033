"""A role's verb for the board."""

from covey.engine.verb import Verb

VERBS: tuple[type[Verb], ...] = ()
