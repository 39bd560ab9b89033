"""What the backlog and the latest turns say is going badly."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from covey.engine.dispatch.liveness import has_died
from covey.engine.heartbeats import service
from covey.engine.workspace import Workspace
from covey.errors import BadFile
from covey.operations.doctor.finding import Diagnosis, error, warning
from covey.protocol import layout
from covey.protocol.alerts import attention
from covey.protocol.alerts.attention import NeedKind
from covey.protocol.alerts.single_stalls import of_keyboard
from covey.protocol.alerts.stall import StallCause
from covey.protocol.alerts.stalls import Machine, Stalls
from covey.protocol.formats.text import fold
from covey.protocol.heartbeats import beats
from covey.protocol.layout import AUTHOR, CONFIG, ROLES
from covey.protocol.settings import sources
from covey.protocol.snapshot import Snapshot
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import APPROVAL, TASK_KEY, State, Task
from covey.protocol.turns import keyboard
from covey.protocol.turns.turn import Result, Turn
from covey.teams import mends

_TURNS = 20
_OFTEN = 3
_BLOCKED_TASKS = 500
_LONG_WAIT = timedelta(days=7)
_NO_FAULT_OF_THE_WORK = (NeedKind.FILE, NeedKind.CHAIN, NeedKind.MESSAGE, NeedKind.NOTICE, NeedKind.PULL_REQUEST)
_TROUBLES = {
    Result.CONTINUED: ("ran out of steps", "Cut its tasks smaller, or raise `max_turns` in {path}."),
    Result.CAPPED: ("reached a budget", "Cut its tasks smaller, or raise `budget` in {path}."),
    Result.FAILED: ("failed", "`covey task list --state failed` and `covey log` show why."),
    Result.LOST: ("lost their runner", "Keep the dispatcher's machine awake, or see `covey deploy`."),
    Result.ABSENT: ("passed unanswered", "Keep its session waiting, or set `signal` or a longer `timeout` in {path}."),
}


def examine(workspace: Workspace, snapshot: Snapshot) -> Iterator[Diagnosis]:
    stopping = [stall for lane in _lanes(snapshot) if (stall := of_keyboard(snapshot, lane))]
    yield from (error(stall.text, stall.remedy) for stall in stopping if stall.cause is StallCause.UNKNOWN_HOLDER)
    # Every task is looked at. What this machine lacks is an area of its own.
    stalls = Stalls(snapshot, Machine(has_died=partial(has_died, workspace)))
    for need in attention.needs(snapshot, stalls.survey(most=-1)):
        if need.kind not in _NO_FAULT_OF_THE_WORK:
            yield warning(need.text, need.action)
    yield from (warning(mend.fault, mends.REMEDY) for mend in mends.due(snapshot))
    if snapshot.read(layout.HEARTBEAT):
        local = service.local(workspace, snapshot)
        _, problems = beats.statuses(snapshot, local)
        yield from map(error, problems)
        yield from map(warning, beats.advice(snapshot, local))
    yield from _troubles(snapshot)
    yield from _waits(snapshot)


def _lanes(snapshot: Snapshot) -> list[str]:
    try:
        return list(keyboard.holders(snapshot))
    except BadFile:  # it is named among the files
        return []


def _troubles(snapshot: Snapshot) -> Iterator[Diagnosis]:
    for role in snapshot.team.roles:
        turns = list(snapshot.find(Turn, role=fold(role.name), newest=True, limit=_TURNS))
        path = f"{ROLES}/{role.name}.md"
        for result, (what, remedy) in _TROUBLES.items():
            count = len([turn for turn in turns if turn.state is result])
            if count >= max(_OFTEN, len(turns) / 4):
                yield warning(
                    f"{count} of the last {len(turns)} turns of {role.name} {what}.", remedy.format(path=path)
                )
        count = len([turn for turn in turns if "permissions" in turn.refusals])
        if count >= _OFTEN:
            text = f"In {count} of its last {len(turns)} turns {role.name} changed files that it may not write."
            yield warning(text, f"Make `writes` and the instructions in {path} agree.")


def _waits(snapshot: Snapshot) -> Iterator[Diagnosis]:
    listed = sources.resolved(snapshot.team.config.sources)
    live = [source for source in listed if source.secret_env or source.pause]
    takes_any = any(source.kind is sources.SourceKind.GENERIC for source in live)
    for task in snapshot.find(Task, state=State.BLOCKED, limit=_BLOCKED_TASKS):
        key = task.wait
        end = f"`covey task retry {task.id}` ends the wait."
        if not key or key in (AUTHOR, APPROVAL) or key.startswith(TASK_KEY) or task.until:
            continue
        turn = snapshot.get(Turn, task.turn)
        text = f"Task {task.id} waits for `{key}`, which no source in {CONFIG} delivers."
        if key.partition(":")[0] in set(sources.SourceKind) - {sources.SourceKind.GENERIC}:
            if not any(source.covers(key) for source in live) and not _was_delivered(snapshot, key):
                yield warning(text, f"Add one under `sources:`. {end}")
        elif not takes_any and not _was_delivered(snapshot, key):
            yield warning(text, f"Send it with `covey event`, or add a source. {end}")
        elif turn and turn.ended and snapshot.now - turn.ended > _LONG_WAIT:
            days = (snapshot.now - turn.ended).days
            yield warning(f"Task {task.id} has waited {days} days for `{key}`.", f"Check the key. {end}")


def _was_delivered(snapshot: Snapshot, key: str) -> bool:
    """Whether keys of this family have come through `covey event`, which needs no source."""
    family = f"key:{key.rpartition(':')[0] or key}"
    events = snapshot.find(Event, key=(family, family + "\U0010ffff"), newest=True, limit=1)
    return any(event.source not in snapshot.team.config.sources for event in events)
