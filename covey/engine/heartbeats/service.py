"""The dispatcher's service that fires heartbeats."""

import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

import msgspec
from msgspec.structs import replace

from covey.engine.dispatch.plan import Plan
from covey.engine.heartbeats import probing
from covey.engine.heartbeats.probing import ProbeReading, ProbeResult
from covey.engine.workspace import Workspace
from covey.errors import BadFile
from covey.protocol import format_version
from covey.protocol.alerts import notice
from covey.protocol.formats.text import fold, new_id, one_line
from covey.protocol.heartbeats import beats, heartbeat_file
from covey.protocol.heartbeats.beats import Beat, BeatStatus, Local, Seen
from covey.protocol.heartbeats.heartbeat_file import problem
from covey.protocol.layout import DISPATCHER, HEARTBEAT, PROBES
from covey.protocol.settings.config import NEWEST_FORMAT
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks import backlog
from covey.store.git import history
from covey.store.repo_paths import digest

_RETRY = timedelta(seconds=10)
_VERSIONS = 100


def local(workspace: Workspace, snapshot: Snapshot) -> Local:
    """What this clone adds to a snapshot, for `beats.outlook` and `beats.advice`."""

    def seen(id: str) -> Seen:
        return msgspec.convert(workspace.repo.local.load(f"beats/{id}") or {}, Seen)

    return Local(lambda id: _added(workspace, snapshot).get(id), seen)


def _added(workspace: Workspace, snapshot: Snapshot) -> dict[str, datetime]:
    """When each entry came into the file. History tells, so that no commit has to."""
    ids = list(beats.entries(snapshot)[0])
    version = digest(snapshot.read(HEARTBEAT), ids)
    known_version, times = workspace.repo.local.load("beats/added") or ("", {})
    if known_version != version:
        objects = workspace.store.objects
        times = dict[str, float]()
        still = set(ids)
        selection = (f"-{_VERSIONS}", "--format=%H %ct", snapshot.commit, "--", HEARTBEAT)
        for commit, seconds in history.commits(workspace.store.git, *selection):
            file = objects.entry(objects.root(commit), HEARTBEAT)
            data = objects.read(file.oid) if file else None
            parsed = heartbeat_file.parse(data or b"")
            still = still & {beats.entry_id(snapshot.team, entry) for entry in parsed.entries}
            if not still:
                break
            times |= dict.fromkeys(still, min(float(seconds), snapshot.now.timestamp()))
        workspace.repo.local.save("beats/added", [version, times])
    return {id: datetime.fromtimestamp(seconds, UTC) for id, seconds in times.items()}


class Heartbeats:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._resting: dict[str, datetime] = {}
        """Beats whose job broke off, until they are tried again."""
        self._stopped = threading.Event()

    def stop(self) -> None:
        self._stopped.set()

    def _statuses(self, snapshot: Snapshot) -> tuple[list[BeatStatus], list[BadFile]]:
        return beats.statuses(snapshot, local(self._workspace, snapshot))

    def _needs_record(self, status: BeatStatus) -> bool:
        """In a shallow clone an entry looks as young as the oldest commit there, so it might never become due."""
        return status.beat is None and (self._workspace.repo.common / "shallow").exists()

    def plan(self, snapshot: Snapshot) -> Plan:
        listed, problems = self._statuses(snapshot)
        jobs = dict[str, Callable[[], None]]()
        later = []
        if any(status.entry.needs_newest_format for status in listed) and snapshot.team.config.format < NEWEST_FORMAT:
            jobs["raising the format for a heartbeat"] = partial(self._workspace.transact, _raise_format, fresh=True)
        for status in listed:
            if not status.fires:
                continue
            at = snapshot.now if self._needs_record(status) else status.fires
            at = max(at, self._resting.get(status.id, at))
            if at > snapshot.now:
                later.append(at)
            else:
                jobs[f"heartbeat “{status.entry.title}” of {status.entry.role}"] = partial(self._job, status.id)
        return Plan(jobs, min(later, default=None), tuple(map(str, problems)))

    def _job(self, id: str) -> None:
        try:
            self._beat(id)
        except Exception:
            self._resting[id] = self._workspace.now() + _RETRY
            raise

    def _beat(self, id: str) -> None:
        workspace = self._workspace
        with workspace.read() as snapshot:
            status = next((each for each in self._statuses(snapshot)[0] if each.id == id), None)
            probes = beats.probes(snapshot)
            scripts = snapshot.files(PROBES)
            team = snapshot.team
            now = snapshot.now
        if status is None:
            return
        entry = status.entry
        if self._needs_record(status):
            workspace.transact(partial(_record, status), fresh=True)
            return
        if status.fires is None or status.fires > now:
            return
        reading = ProbeReading(ProbeResult.WORK)
        if entry.probe:
            probe = probes[fold(entry.probe)]
            stopped = self._stopped.is_set
            writers = team.confined_writers
            reading = probing.read(probe, entry.argument, scripts, workspace.root, stopped, writers)
        if self._stopped.is_set():  # the beat stays due, and the probe is not to blame
            return
        at = status.counted_from(now)
        seen = replace(status.seen, task=status.beat.task if status.beat else "")
        if reading.found is ProbeResult.FAILURE:
            error = f"the probe `{entry.probe}` {one_line(workspace.guard(team).redact(reading.error))}"
            seen = replace(seen, at=now, failures=seen.failures + 1, error=error)
            if not status.has_fired_for_failure:
                kept = status.beat.signature if status.beat and not seen.cleared else ""
                task = self._fire(status, Beat(id=id, at=at, signature=kept, broken=True), error)
                seen = replace(seen, task=task, cleared=False, worked=False)
        elif reading.found is ProbeResult.WORK and status.is_news(reading.signature):
            self._fire(status, Beat(id=id, at=at, signature=reading.signature))
            return
        else:
            seen = Seen(seen.task, at, cleared=seen.cleared or reading.found is ProbeResult.NOTHING, worked=True)
        workspace.repo.local.save(f"beats/{id}", msgspec.to_builtins(seen))

    def _fire(self, status: BeatStatus, beat: Beat, error: str = "") -> str:
        """Returns the entry's last task, whoever has filed it."""
        task_id = new_id()

        def change(draft: Draft) -> str:
            current = draft.get(Beat, beat.id)
            if current != status.beat or beats.entries(draft)[0].get(beat.id) != status.entry:
                return current.task if current else ""  # another dispatcher was first, or the line has changed
            draft.describe(DISPATCHER, f"heartbeat for {status.entry.role}: {status.entry.title}")
            task = beats.fire(draft, status.entry, task_id, beat)
            if task is None:
                return ""
            if error:
                backlog.note(draft, task, DISPATCHER, f"There may be nothing to do: {error}")
                notice.raise_(draft, str(problem(status.entry.line, error, "The beat fired once without it.")))
            return task.id

        return self._workspace.transact(change, fresh=True)


def _raise_format(draft: Draft) -> None:
    format_version.require_newest(draft)
    draft.describe(DISPATCHER, f"format {NEWEST_FORMAT}: an older covey would misread {HEARTBEAT}")


def _record(status: BeatStatus, draft: Draft) -> None:
    if not draft.get(Beat, status.id):
        draft.put(Beat(id=status.id, title=status.entry.title, at=status.since))
        draft.describe(DISPATCHER, f"new heartbeat: {status.entry.title}")


def start(workspace: Workspace, say: Callable[[str], None]) -> Heartbeats:
    return Heartbeats(workspace)
