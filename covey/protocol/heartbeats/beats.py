"""When heartbeats fire, and the commit that fires one."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from hashlib import blake2s
from itertools import islice
from posixpath import splitext
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from covey.errors import BadFile, BadInput
from covey.protocol import format_version
from covey.protocol.formats.text import fold, spell_id, suggest
from covey.protocol.formats.times import show_duration
from covey.protocol.heartbeats import beat_chains, heartbeat_file
from covey.protocol.heartbeats.entry import Heartbeat
from covey.protocol.heartbeats.heartbeat_file import problem
from covey.protocol.heartbeats.schedule import Cron, Every
from covey.protocol.layout import CONFIG, HEARTBEAT, LEDGER, PROBES
from covey.protocol.record import NEVER, Record
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog
from covey.protocol.tasks.chains import Chain, ChainState
from covey.protocol.tasks.task import UNFINISHED, State, Task
from covey.protocol.team.team import Team
from covey.protocol.turns.turn import Turn

OWNER = "heartbeat"
_LONGEST_BACK_OFF = timedelta(hours=6)
_FREQUENT = timedelta(minutes=15)
_IDLE_TASKS = 10
_IDLE_TIME = timedelta(days=30)


class Beat(Record, frozen=True, kw_only=True):
    """An entry's last firing."""

    title: str = ""
    at: datetime
    """The moment that the next one is counted from."""
    task: str = ""
    chain: str = ""
    """The chain that it started. `task` is then the chain's first step."""
    signature: str = ""
    """A digest of what the probe printed."""
    broken: bool = False
    """It fired because the probe failed."""

    folder = f"{LEDGER}/beats"

    def new_path(self) -> str:
        return f"{self.folder}/{self.id}.yaml"


class Seen(Struct, frozen=True):
    """What the probe has reported in this clone since the entry last fired and filed `task`. It is never committed."""

    task: str = ""
    at: datetime = NEVER
    cleared: bool = False
    """It has found no work at least once."""
    worked: bool = False
    """It has run without an error at least once."""
    failures: int = 0
    error: str = ""


class Local(NamedTuple):
    """What only this clone can tell about an entry: when its line was added, and what its probe has reported."""

    added: Callable[[str], datetime | None] = lambda id: None
    seen: Callable[[str], Seen] = lambda id: Seen()


SNAPSHOT_ONLY = Local()


class BeatStatus(NamedTuple):
    """When an entry last fired, and when it fires next."""

    id: str
    entry: Heartbeat
    beat: Beat | None
    last: Task | None
    """The task that it filed last, or the one that its chain has come to."""
    seen: Seen
    since: datetime
    """When it last fired, or else when it was added."""
    due: datetime
    """It may lie in the past."""
    fires: datetime | None
    """Now or later, inside the window; `None` while the last task or chain is unfinished."""

    def is_news(self, signature: str) -> bool:
        """Whether the probe has found something other than the work that the entry last fired for."""
        cleared = self.seen.cleared or (self.last and self.last.state is State.FAILED)
        return bool(cleared or not signature or not self.beat or self.beat.signature != signature)

    @property
    def has_fired_for_failure(self) -> bool:
        return bool(self.beat and self.beat.broken and not self.seen.worked)

    def counted_from(self, now: datetime) -> datetime:
        """Where the next interval starts: when the beat was due, or now if a whole interval was missed."""
        schedule = self.entry.schedule
        return self.due if isinstance(schedule, Every) and now - self.due < schedule.interval else now


def entry_id(team: Team, entry: Heartbeat) -> str:
    role = entry.chain.name if entry.chain else team.name(entry.role) or entry.role or team.lead
    return spell_id(blake2s(f"{fold(role)}\0{fold(entry.title)}".encode(), digest_size=10).digest())


def entries(snapshot: Snapshot) -> tuple[dict[str, Heartbeat], list[BadFile]]:
    """The entries by id, each with its role spelled out; and the lines that cannot be used."""
    team = snapshot.team
    parsed = heartbeat_file.parse(snapshot.read(HEARTBEAT) or b"")
    found: dict[str, Heartbeat] = {}
    problems = list(parsed.problems)
    for entry in parsed.entries:
        try:
            typed = beat_chains.first_role(snapshot, entry.chain) if entry.chain else entry.role or team.lead
        except BadInput as error:
            problems.append(problem(entry.line, error.message, error.hint))
            continue
        role = team.name(typed)
        id = entry_id(team, entry)
        if not typed:
            problems.append(problem(entry.line, "the entry names no role.", f"Add `role:`, or `lead:` to {CONFIG}."))
        elif not role:
            unknown = team.unknown(typed)
            problems.append(problem(entry.line, unknown.message, unknown.hint))
        elif id in found:
            text = f"line {found[id].line} has the same role and title."
            problems.append(problem(entry.line, text, "Give one of them another title."))
        else:
            found[id] = entry._replace(role=role)
    return found, problems


class Probe(NamedTuple):
    """A shell line from the settings, or else a script's path."""

    line: str = ""
    script: str = ""


def probes(snapshot: Snapshot) -> dict[str, Probe]:
    """By folded name. A script may be named without its extension."""
    scripts = {fold(path.removeprefix(f"{PROBES}/")): Probe(script=path) for path in sorted(snapshot.files(PROBES))}
    lines = {fold(name): Probe(line=line) for name, line in snapshot.team.config.probes.items() if line.strip()}
    return {splitext(name)[0]: probe for name, probe in scripts.items()} | scripts | lines


def statuses(snapshot: Snapshot, local: Local = SNAPSHOT_ONLY) -> tuple[list[BeatStatus], list[BadFile]]:
    """The entries that can fire, and all problems."""
    found, problems = entries(snapshot)
    known = probes(snapshot)
    listed = []
    for id, entry in found.items():
        if entry.probe and fold(entry.probe) not in known:
            hint = suggest(entry.probe, known) or f"Commit {PROBES}/{entry.probe}, or add it to `probes:` in {CONFIG}."
            problems.append(problem(entry.line, f"there is no probe `{entry.probe}`, so this beat is off.", hint))
            continue
        status = _status(snapshot, id, entry, local)
        listed.append(status)
        if status.seen.error:
            problems.append(problem(entry.line, status.seen.error, "It is tried less often until it works."))
    return listed, problems


def last_work(snapshot: Snapshot, beat: Beat | None) -> tuple[Task | None, bool]:
    """The latest task of the last firing, and whether that firing's work is still going on."""
    if beat is None:
        return None, False
    chain = snapshot.get(Chain, beat.chain) if beat.chain else None
    task = snapshot.get(Task, chain.task if chain and chain.task else beat.task)
    return task, chain.state is ChainState.RUNNING if chain else bool(task and task.state in UNFINISHED)


def _status(snapshot: Snapshot, id: str, entry: Heartbeat, local: Local) -> BeatStatus:
    now = snapshot.now
    zone = snapshot.team.config.zone
    schedule = entry.schedule
    beat = snapshot.get(Beat, id)
    last, is_busy = last_work(snapshot, beat)
    seen = local.seen(id) if entry.probe else Seen()
    if seen.task != (beat.task if beat else "") or seen.at > now:
        seen = Seen()
    since = beat.at if beat else local.added(id) or now
    due = schedule.after(max(since, seen.at, beat_chains.missed_until(snapshot, entry)), zone)
    if isinstance(schedule, Every):
        turn = snapshot.get(Turn, last.turn) if last else None
        # A turn that outlasts the interval is followed by a whole interval. Otherwise the role would never rest.
        if turn and turn.ended and due <= turn.ended:
            due = turn.ended + schedule.interval
        if seen.failures:
            due = max(due, seen.at + min(schedule.interval * 2 ** min(seen.failures, 12), _LONGEST_BACK_OFF))
    fires = max(due, now)
    if entry.window:
        due = entry.window.open_from(due, zone)
        fires = entry.window.open_from(fires, zone)
    return BeatStatus(id, entry, beat, last, seen, since, due, None if is_busy else fires)


def fire(draft: Draft, entry: Heartbeat, id: str, beat: Beat, owner: str = OWNER) -> Task | None:
    """File the entry's task or start its chain under `id`, and record `beat` as its last firing.

    There is no task if the chain stops at once, as it does at a cap.
    """
    if entry.needs_newest_format:
        format_version.require_newest(draft)
    if entry.chain:
        chain = beat_chains.start(draft, entry, entry.chain, id)
        draft.put(replace(beat, title=entry.title, task=chain.task, chain=chain.id))
        return draft.get(Task, chain.task)
    task = backlog.add(
        draft, Task(id=id, title=entry.title, role=entry.role, body=entry.task, owner=owner, beat=beat.id)
    )
    draft.put(replace(beat, title=task.title, task=task.id))
    return task


class ComingBeat(NamedTuple):
    at: datetime
    role: str
    title: str


def outlook(snapshot: Snapshot, local: Local = SNAPSHOT_ONLY) -> tuple[list[ComingBeat], list[str]]:
    """The coming beats, the soonest first; and the problems in HEARTBEAT.md."""
    listed, problems = statuses(snapshot, local)
    coming = []
    for status in listed:
        entry = status.entry
        remark = f" (if {entry.probe})" if entry.probe else ""
        if entry.chain:
            remark += f" (chain {entry.chain.name})"
        if status.last and not status.fires:
            remark += f" (once task {status.last.id} has ended)"
        coming.append(ComingBeat(status.fires or max(status.due, snapshot.now), entry.role, entry.title + remark))
    return sorted(coming), [str(each) for each in problems]


def advice(snapshot: Snapshot, local: Local = SNAPSHOT_ONLY) -> list[BadFile]:
    """Beats that work as written, but that cost too much or achieve nothing."""
    return [
        problem(status.entry.line, text, remedy)
        for status in statuses(snapshot, local)[0]
        for text, remedy in _advice(snapshot, status)
    ]


def _advice(snapshot: Snapshot, status: BeatStatus) -> Iterable[tuple[str, str]]:
    entry = status.entry
    schedule = entry.schedule
    role = snapshot.team.find(entry.role)
    paid = role and role.runtime.is_model
    interval = schedule.after(status.due, snapshot.team.config.zone) - status.due
    if paid and not entry.probe and isinstance(schedule, Every | Cron) and interval < _FREQUENT:
        every = show_duration(interval.total_seconds())
        yield f"“{entry.title}” calls a model every {every}.", "Make it rarer, or add a probe with `only-if:`."
    tasks = snapshot.find(Task, key=f"beat:{status.id}", newest=True, limit=_IDLE_TASKS + 1)
    ended = list(islice((task for task in tasks if task.state not in UNFINISHED), _IDLE_TASKS))
    if paid and len(ended) == _IDLE_TASKS and not any(_had_effect(snapshot, task) for task in ended):
        yield (
            f"the last {_IDLE_TASKS} runs of “{entry.title}” changed no file and filed no task.",
            "Make it rarer, or let a probe look for work first (`only-if:`).",
        )
    quiet = snapshot.now - status.since
    if entry.probe and status.fires and quiet > _IDLE_TIME:
        yield f"the probe `{entry.probe}` has found no work in {quiet.days} days.", "Check that it still can."


def _had_effect(snapshot: Snapshot, task: Task) -> bool:
    turns = snapshot.find(Turn, key=f"task:{task.id}", newest=True, limit=5)
    if any(turn.changed or turn.next or turn.outside for turn in turns):
        return True
    return snapshot.count(Task, key=f"parent:{task.id}") > 0
