"""What must be true in the morning, read from a fresh clone."""

from collections import Counter

from covey.operations.status import status
from covey.protocol.inbox.receipt import Receipt
from covey.protocol.tasks.chains import Chain
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import Task
from tests.faults import oddities
from tests.faults.author import CHAPTER, QUESTION, UNCOMMITTED
from tests.faults.mistakes import STUCK

_PASSING = ("next", "behind", "dependency", "no_dispatcher")


def once_each(what, expected, found):
    counts = Counter(found)
    yield from (f"{what} {item}: {counts[item]} times" for item in expected if counts[item] != 1)
    yield from (f"{what} {item}: not expected" for item in counts.keys() - set(expected))


def _work(team, author, tasks, turns):
    yield from (f"task {id} was lost" for id in author.tasks if id not in tasks)
    yield from (f"task {task.id} is {task.state}: {task.reason}" for task in tasks.values() if task.state != "done")
    landed = [line.split() for file in team.root.glob("out/*") for line in file.read_text().splitlines()]
    yield from once_each("the work of task", tasks, (task for task, _ in landed))
    done = [turn.id for turn in turns.values() if turn.state in ("done", "proposed")]
    yield from once_each("the work of turn", done, (turn for _, turn in landed))


def _waits(team, author, turns):
    asked = [turn.task for turn in turns.values() if turn.state == "blocked" and turn.summary == QUESTION]
    yield from once_each("the question of task", author.questions, asked)
    approved = team.git("log", "--grep=^Covey-Approved-By:", "--format=%(trailers:key=Covey-Task,valueonly)").split()
    yield from once_each("the approval of task", author.approvals, approved)
    finished = [chain.body for chain in team.records(Chain) if chain.state == "finished"]
    yield from once_each("the finished chain", author.mandates, finished)


def silent_stalls(team):
    """Each task that is not running needs a reason, and one that can never run needs a remedy too."""
    shown = status(team.ws)
    waiting = sum(shown.tasks[state] for state in ("open", "blocked", "failed"))
    if len(shown.stalls) < waiting:
        yield f"{waiting} tasks are not moving, and status gives a reason for {len(shown.stalls)}"
    for stall in shown.stalls:
        if stall.task.startswith(STUCK) and (stall.cause in _PASSING or not stall.remedy):
            yield f"task {stall.task} can never run, and status says: {stall.text}"


def _mistakes(team, author):
    found = status(team.ws)
    shown = "\n".join([*map(str, found.needs), *(stall.text for stall in found.stalls)])
    yield from (f"status does not name {signs[0]}" for signs in author.mistakes if not any(s in shown for s in signs))
    yield from (f"task {turn.task} ran" for turn in team.turns() if turn.task.startswith(STUCK))


def lanes_held(team, turns, launches):
    """Replays the history by its trailers. A commit that ends one turn may claim the next."""
    running, claimed = set(), []
    fields = (
        "%h;%(trailers:key=Covey-Turn,valueonly,separator=%x20);%(trailers:key=Covey-Claim,valueonly,separator=%x20)"
    )
    for line in team.git("log", "--reverse", f"--format={fields}").splitlines():
        commit, ended, begun = line.split(";")
        running = running - set(ended.split()) | set(begun.split())
        claimed += begun.split()
        lanes = Counter(turns[id].lane for id in running if id in turns)
        yield from (f"lane '{lane}' has {count} holders at {commit}" for lane, count in lanes.items() if count > 1)
    yield from once_each("the claim of turn", turns, claimed)
    yield from (f"turn {id} ran {n} times" for id, n in Counter(launches).items() if n > 1)
    yield from (f"turn {id} ran without a claim" for id in set(launches) - turns.keys())


def _messages(team, author, tasks):
    receipts, events = (
        [each for each in team.records(Receipt) if each.task or "ends here" in each.body],
        team.records(Event),
    )
    yield from once_each("inbox entry", author.entries, (receipt.body for receipt in receipts))
    yield from (f"{receipt.body} reached no task" for receipt in receipts if receipt.task not in tasks)
    inbox = team.read("SKRZYNKA.md")
    yield from (f"the inbox has doubled {entry}" for entry in author.entries if inbox.count(entry) > 1)
    yield from (f"the inbox has lost {entry}" for entry in author.entries[author.cleared :] if entry not in inbox)
    yield from once_each("event", author.events, (event.key for event in events))
    yield from once_each("the task for event", author.events, (task.key for task in tasks.values() if task.key))


def _author(team, author):
    if team.read(CHAPTER) != "".join(author.lines):
        yield "the author's chapter has changed"
    theirs = [subject for subject in team.subjects() if subject.startswith("Write ")]
    yield from once_each("the author's commit", author.commits, theirs)
    written = team.git("log", "--grep=^Write ", "--format=", "--name-only").split()
    if touched := {path for path in written if path != CHAPTER and STUCK not in path}:
        yield f"the author's commits touched {touched}"
    desk = author.desk
    yield from (f"{path} has changed" for path, text in UNCOMMITTED.items() if desk.read(path) != text)
    shown = desk.git("status", "--porcelain").splitlines()
    if shown != ["MM book/half.md", "M  book/staged.md", "?? book/untracked.md"]:
        yield f"the author's checkout shows {shown}"


def audit(team, author, clones, launches):
    """Everything that is wrong."""
    tasks = {task.id: task for task in team.records(Task) if not task.id.startswith(STUCK)}
    turns = {turn.id: turn for turn in team.turns()}
    found = [*_work(team, author, tasks, turns), *_waits(team, author, turns), *lanes_held(team, turns, launches)]
    found += [*_mistakes(team, author), *silent_stalls(team), *oddities.changed(team)]
    found += [*_messages(team, author, tasks), *_author(team, author)]
    for clone in (team, *clones):
        clone.git("fsck", "--full", "--strict", "--no-dangling")
        if clone is not author.desk and (shown := clone.git("status", "--porcelain")):
            found.append(f"{clone.root.name} shows {shown}")
    return found
