"""Every verb, by the name that a role calls it by."""

from covey.engine.turns.verbs import board_verbs, common, ticket_verbs

VERBS = {verb.__name__.lower(): verb for module in (common, board_verbs, ticket_verbs) for verb in module.VERBS}
