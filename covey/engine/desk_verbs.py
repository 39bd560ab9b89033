"""A role's verbs for the ticket or issue that its task is about."""

from covey.engine.verb import Verb

VERBS: tuple[type[Verb], ...] = ()
