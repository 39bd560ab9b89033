"""What a role asks for when it files its ticket, and whether it may."""

from contextlib import suppress
from datetime import UTC, datetime, tzinfo

from covey.errors import BadInput
from covey.protocol.formats.text import fold, one_line
from covey.protocol.formats.times import MAX_SECONDS, moment_after
from covey.protocol.settings.filing import FilingLimits
from covey.protocol.tickets.content import TicketFiling

_MOST_TAGS = 10
_NAME_CHARS = 160


def pending_until(typed: str, now: datetime, zone: tzinfo) -> datetime | None:
    """A duration from now, or a date with or without a time."""
    if not typed.strip():
        return None
    with suppress(ValueError):
        moment = datetime.fromisoformat(typed.strip())
        moment = moment if moment.tzinfo else moment.replace(tzinfo=zone)
        if not 0 < (moment - now).total_seconds() <= MAX_SECONDS:
            raise BadInput(f"`{one_line(typed, 40)}` is not within the next ten years.")
        return moment.astimezone(UTC)
    return moment_after(now, typed)


def combined(earlier: TicketFiling | None, asked: TicketFiling) -> TicketFiling:
    """A second request in one turn adds its tags, and replaces the other fields that it names."""
    earlier = earlier or TicketFiling()
    tags = [one_line(tag, _NAME_CHARS) for text in asked.tags for tag in text.split(",")]
    return TicketFiling(
        state=one_line(asked.state, _NAME_CHARS) or earlier.state,
        until=asked.until if asked.state or asked.until else earlier.until,
        tags=tuple(dict.fromkeys([*earlier.tags, *filter(None, tags)])),
        priority=one_line(asked.priority, _NAME_CHARS) or earlier.priority,
        group=one_line(asked.group, _NAME_CHARS) or earlier.group,
        owner=one_line(asked.owner, _NAME_CHARS) or earlier.owner,
    )


def require_whole(filing: TicketFiling, summary: str, *, is_help_desk: bool) -> None:
    if not (summary or str(filing)):
        raise BadInput("Name something to change.", "For example the state, or a tag.")
    if len(filing.tags) > _MOST_TAGS:
        raise BadInput(f"One turn can add {_MOST_TAGS} tags.")
    if not is_help_desk and (summary or filing.until or filing.priority or filing.group or filing.owner):
        raise BadInput("An issue takes only `tags`, as labels, and the state `closed`.", "Use `ask` to reach a person.")
    if filing.owner and not summary:
        raise BadInput("A person who gets the ticket needs a summary.", "Give it as `hand_over`.")


def require_allowed(filing: TicketFiling, limits: FilingLimits) -> None:
    for what, values, allowed in (
        ("state", [filing.state], limits.states),
        ("tag", filing.tags, limits.tags),
        ("priority", [filing.priority], limits.priorities),
        ("group", [filing.group], limits.groups),
        ("owner", [filing.owner], limits.owners),
    ):
        for value in values:
            if value and allowed is not None and not any(names(each, value) for each in allowed):
                hint = f"Use one of: {', '.join(allowed)}." if allowed else "Leave it as it is."
                raise BadInput(f"Your role may not set the {what} `{value}`.", hint)


def names(typed: str, name: str) -> bool:
    """Case makes no difference, and `high` stands for `3 high`."""
    return fold(typed) in (fold(name), fold(name).lstrip("0123456789 "))
