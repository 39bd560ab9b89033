"""Where reviews stand, in words."""

from collections.abc import Iterator
from typing import NamedTuple

from covey.protocol.layout import ROLES
from covey.protocol.reviews import review as reviews
from covey.protocol.reviews.review import Review, ReviewState
from covey.protocol.snapshot import Snapshot

_MOST = 50


class MissingReviewer(NamedTuple):
    text: str
    remedy: str


def why_not_passed(snapshot: Snapshot, work: str) -> str:
    """A clause, or nothing if the work needs no more review."""
    for review in reviews.of_work(snapshot, work):
        if review.state is ReviewState.STOPPED:
            return f"its review was cancelled (`covey task retry {review.task}` goes on with it)"
        if review.state is ReviewState.DUE:
            return f"{review.reviewer or 'its reviewer'} has not accepted it"
    return ""


def remarks(snapshot: Snapshot, work: str) -> Iterator[str]:
    """What a reader of the reviewers' own words would not know."""
    for review in reviews.of_work(snapshot, work):
        if review.state is ReviewState.OVERRULED:
            yield f"The author let it pass, although {review.reviewer} had not accepted it."
        elif review.is_pending:
            yield f"It has not passed its review by {review.reviewer}."


def missing_reviewers(snapshot: Snapshot) -> Iterator[MissingReviewer]:
    """They are named before any turn is paid for, and for as long as work waits for them."""
    team = snapshot.team
    wanted = {role.name: role.review for role in team.roles if role.review}
    for review in snapshot.find(Review, state=ReviewState.DUE, limit=_MOST):
        if review.reviewer and not team.name(review.reviewer):
            wanted[review.writer] = review.reviewer
    for writer, reviewer in wanted.items():
        if not team.name(reviewer):
            unknown = team.unknown(reviewer)
            text = f"The work of {writer} cannot pass its review. {unknown.message} {unknown.hint}"
            yield MissingReviewer(text, f"Correct `review:` in {ROLES}/{writer}.md, or add that role.")
