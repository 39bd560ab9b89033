"""The states of tasks, turns and chains, as words in a sentence. In English a state is its own word."""

from collections.abc import Iterable

from covey.translation import Later, pgettext, translated


def state_word(state: str) -> str:
    words = {
        "open": pgettext("state in a sentence", "open"),
        "in_progress": pgettext("state in a sentence", "in_progress"),
        "blocked": pgettext("state in a sentence", "blocked"),
        "done": pgettext("state in a sentence", "done"),
        "failed": pgettext("state in a sentence", "failed"),
        "cancelled": pgettext("state in a sentence", "cancelled"),
        "proposed": pgettext("state in a sentence", "proposed"),
        "continued": pgettext("state in a sentence", "continued"),
        "limited": pgettext("state in a sentence", "limited"),
        "rejected": pgettext("state in a sentence", "rejected"),
        "capped": pgettext("state in a sentence", "capped"),
        "stopped": pgettext("state in a sentence", "stopped"),
        "lost": pgettext("state in a sentence", "lost"),
        "absent": pgettext("state in a sentence", "absent"),
        "finished": pgettext("state in a sentence", "finished"),
        "running": pgettext("state in a sentence", "running"),
    }
    return words.get(state, str(state))


def state_later(state: str) -> Later:
    """For the values of `later`."""
    return Later(lambda: state_word(state))


def states_later(states: Iterable[str], separator: str = ", ") -> Later:
    listed = list(states)
    return Later(lambda: translated(separator).join(map(state_word, listed)))
