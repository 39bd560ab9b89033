"""The words of a pull request, from the change's tasks and turns."""

from collections.abc import Iterator
from hashlib import blake2s
from itertools import takewhile

from covey.protocol.formats.text import counted
from covey.protocol.projects import changes, lanes
from covey.protocol.projects.change import ProjectChange
from covey.protocol.projects.membership import settings_of
from covey.protocol.pulls import pull_request
from covey.protocol.pulls.inert_text import inert_line, inert_quote
from covey.protocol.pulls.pull_request import PullRequest
from covey.protocol.reviews.standing import remarks
from covey.protocol.settings.sources import address
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.task import Task
from covey.protocol.team.usage import Usage
from covey.protocol.turns.turn import Result, Turn

BEGINS = "<!-- covey: description -->"
ENDS = "<!-- covey: end of description -->"
"""covey rewrites what stands between the two. People may write above and below."""
_QUOTE_CHARS = 3000
_MOST_TURNS = 8
"""With these, the whole stays under GitHub's limit of 65,536 characters."""
_LANDED = (Result.DONE, Result.BLOCKED, Result.PROPOSED, Result.CONTINUED)


def turns_of(snapshot: Snapshot, change: ProjectChange) -> list[Turn]:
    """The turns that have ended, the oldest first."""
    found = snapshot.find(Turn, key=f"lane:{lanes.of_change(change.id)}")
    return sorted((turn for turn in found if turn.state is not Result.OPEN), key=lambda turn: turn.seq)


def issue_key(snapshot: Snapshot, change: ProjectChange, issues: str) -> str:
    """The issue that the change is for, if any. `issues` is how the keys of its repository's issues begin."""
    tasks = changes.tasks_of(snapshot, change)
    key = tasks[0].key if tasks else ""
    return key if key.startswith(issues) and key.removeprefix(issues).isdecimal() else ""


def said_in(turn: Turn) -> str:
    """What the role said at the end. A report begins with it, as a quotation."""
    lines = takewhile(lambda line: line.startswith(">"), turn.report.split("\n"))
    return "\n".join(line[2:] for line in lines) or turn.summary


def describe(snapshot: Snapshot, change: ProjectChange, issue: str, below: PullRequest | None) -> str:
    """`below` belongs to the unmerged change that this one is stacked on."""
    turns = turns_of(snapshot, change)
    landed = [turn for turn in turns if turn.state in _LANDED]
    tasks = changes.tasks_of(snapshot, change)
    used = sum((turn.usage for turn in turns if turn.usage), Usage())
    blocks = [
        BEGINS,
        _stacked(below),
        "## Why",
        f"Closes #{address(issue)[1]}." if issue else _order(change, tasks),
        "## What changed",
        *_signed([turn for turn in landed if turn.changed]),
        "## Tests",
        _tests(snapshot, change, landed),
        "## Review",
        *_reviews(snapshot, landed),
        *(f"**{inert_line(remark)}**" for remark in remarks(snapshot, change.id)),
        "## Cost",
        f"{counted(len(turns), 'turn')}, {used.tokens:,} tokens, {used.cost()}. This is covey's change `{change.id}`.",
        ENDS,
    ]
    return "\n\n".join(filter(None, blocks))


def _stacked(below: PullRequest | None) -> str:
    if below is None:
        return ""
    other = f"#{below.number}" if below.number else f"covey's change `{below.id}`"
    return f"**Stacked on {other}.** Merge that first; covey then points this pull request at the base."


def _order(change: ProjectChange, tasks: list[Task]) -> str:
    text = f"{tasks[0].title}\n\n{tasks[0].body}" if tasks else change.title
    return inert_quote(text, _QUOTE_CHARS)


def _signed(turns: list[Turn], *, verdicts: bool = False) -> Iterator[str]:
    """The first turn and the latest ones."""
    shown = turns if len(turns) <= _MOST_TURNS else [turns[0], *turns[1 - _MOST_TURNS :]]
    for turn in shown:
        verdict = ""
        if verdicts and (turn.accepts or turn.sends_back):
            verdict = " accepted it" if turn.accepts else " sent it back"
        yield f"**{inert_line(turn.role)}**{verdict}:\n{inert_quote(said_in(turn), _QUOTE_CHARS)}"
    if len(shown) < len(turns):
        yield f"{counted(len(turns) - len(shown), 'turn')} in between left out."


def _tests(snapshot: Snapshot, change: ProjectChange, landed: list[Turn]) -> str:
    last = next((turn for turn in reversed(landed) if turn.changed), None)
    command = settings_of(snapshot.team.config, change.project).test
    lines = []
    if last and last.checks:
        lines.append(f"The team's last commit went through these checks: {inert_line(', '.join(last.checks), 500)}.")
    pull = pull_request.of_change(snapshot, change)
    remark = last.tested if last else ""
    if pull.tested == change.head:
        lines.append(f"The tests ran again after the last merge, on the branch as it is now ({change.head[:12]}).")
        remark = pull.remark
    elif command and (pull.has_untested_merge or not last or last.commit != change.head):
        lines.append("**covey has not seen the tests pass on the branch as it is now**, with later commits or merges.")
    if remark:
        lines.append(inert_line(remark, _QUOTE_CHARS))
    if command:
        lines.append(f"The project's tests are:\n\n    {inert_line(command, 500)}")
    else:
        lines.append("**No tests were run**: the project has no `test` command in covey's settings.")
    return "\n\n".join(lines)


def _reviews(snapshot: Snapshot, landed: list[Turn]) -> Iterator[str]:
    reviewers = {snapshot.team.name(name) for name in snapshot.team.config.reviewers}
    reviews = [turn for turn in landed if turn.accepts or turn.sends_back or turn.role in reviewers]
    yield from _signed(reviews, verdicts=True)
    if not reviews:
        yield "No role has reviewed it."
    elif any(turn.changed and turn.seq > reviews[-1].seq for turn in landed):
        yield "It has changed since the last review."


def digest(description: str) -> str:
    return blake2s(description.encode(errors="replace"), digest_size=8).hexdigest()


def put_into(body: str, description: str) -> str:
    """The pull request's text with a new description. If a person has removed covey's part, it stays removed."""
    before, begins, rest = body.partition(BEGINS)
    _, ends, after = rest.partition(ENDS)
    return before + description + after if begins and ends else body


def answer(turn: Turn, change: ProjectChange) -> str:
    """The comment that tells a reviewer what became of their remarks."""
    quote = inert_quote(said_in(turn), _QUOTE_CHARS)
    return f"**{inert_line(turn.role)}**:\n{quote}\n\nThe branch is at {change.pushed[:12]}."
