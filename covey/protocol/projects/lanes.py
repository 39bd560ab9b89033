"""Each change has a lane of its own. It has no line in STAN.md: the role of its open turn holds its keyboard."""

_PREFIX = "change/"
"""No role can name such a lane."""


def of_change(change: str) -> str:
    return f"{_PREFIX}{change}"


def change_in(lane: str) -> str:
    """The id of the change that has this lane, or nothing for an ordinary lane."""
    return lane.removeprefix(_PREFIX) if lane.startswith(_PREFIX) else ""
