"""Opening a change's pull request once, and keeping its description and its target true."""

from contextlib import suppress
from datetime import datetime

from covey.engine.pulls.tended import TendedChange, update
from covey.engine.screen import for_sending
from covey.engine.tickets import sending
from covey.engine.workspace import Workspace
from covey.outside.contract import Declined, Gone, Post, Thread
from covey.outside.pulls.host import PullHost
from covey.outside.pulls.shapes import ForgePull, NewPull
from covey.protocol.projects import changes
from covey.protocol.projects.change import ChangeState, ProjectChange
from covey.protocol.pulls import description, pull_request
from covey.protocol.pulls.inert_text import inert_line
from covey.protocol.pulls.pull_request import PullState, message_id
from covey.protocol.record import NEVER
from covey.protocol.snapshot import Draft, Snapshot
from covey.protocol.tasks.event import Event
from covey.protocol.tasks.task import State
from covey.protocol.tickets import outbox
from covey.protocol.tickets.outbox import Outgoing, Stage
from covey.protocol.turns.turn import Turn


def claimable_at(workspace: Workspace, snapshot: Snapshot, message: Outgoing) -> datetime:
    """From when this dispatcher may try, because no other's request can still be on its way."""
    if message.state is not Stage.SENDING:
        return NEVER
    return sending.lapses_at(workspace, message, snapshot.team.config.grace)


class _PullDestination:
    """To the outbox, a pull request is a message, which has arrived once the forge has one from the branch."""

    def __init__(self, host: PullHost, tended: TendedChange, new: NewPull) -> None:
        self._host = host
        self._tended = tended
        self._new = new
        self.found: ForgePull | None = None

    def read(self, key: str) -> Thread:
        change = self._tended.change
        pull = self._tended.pull
        found = self._host.find(change.branch, change.created)
        self.found = found if found and (found.is_open or found.number > pull.earlier) else None
        return Thread(change.title, [Post("", "", "", pull.opening)] if self.found else [], None)

    def send(self, key: str, text: str, marker: str, *, internal: bool) -> None:
        self._host.open(self._new._replace(body=text))
        self.read(key)


class PullKeeper:
    def __init__(self, workspace: Workspace, host: PullHost, tended: TendedChange, target: str) -> None:
        self._workspace = workspace
        self._host = host
        self._tended = tended
        self._target = target

    def issue(self, snapshot: Snapshot) -> str:
        """The key of the issue that the change is for, or nothing."""
        return description.issue_key(snapshot, self._tended.change, self._host.issue_keys)

    def _description(self, snapshot: Snapshot) -> str:
        below = self._tended.below
        is_stacked = below is not None and below.state is ChangeState.OPEN
        under = pull_request.of_change(snapshot, below) if below and is_stacked else None
        return description.describe(snapshot, self._tended.change, self.issue(snapshot), under)

    def _opening(self) -> Outgoing | None:
        with self._workspace.read() as snapshot:
            return snapshot.get(Outgoing, self._tended.pull.opening)

    def queue(self) -> None:
        """For a change whose branch is pushed. The author's request gives a failed opening new attempts."""
        pull = self._tended.pull

        def step(draft: Draft, change: ProjectChange) -> None:
            message = draft.get(Outgoing, pull.opening)
            if message is None:
                self._post(draft, pull.opening, f"{outbox.PULL_KEY}{change.id}", self._description(draft))
            elif message.state in (Stage.FAILED, Stage.CANCELLED):
                outbox.move(draft, message, Stage.QUEUED, attempts=0)
            update(draft, change, draft=pull.requested or pull.draft, requested=False)

        if pull.requested or self._opening() is None:
            self._tended.commit("its pull request is due", step)

    def open(self, *, only_look: bool = False) -> None:
        """Raises `Unavailable`. What the forge declines is on the message's record."""
        tended = self._tended
        message = self._opening()
        if message is None:
            return
        with self._workspace.read() as snapshot:
            is_free = claimable_at(self._workspace, snapshot, message) <= snapshot.now
        title = inert_line(for_sending(self._workspace.store, tended.change.title))
        new = NewPull(tended.change.branch, self._target, title, "", tended.pull.draft)
        destination = _PullDestination(self._host, tended, new)
        with suppress(Declined):
            sender = sending.Sender(self._workspace, destination, message)
            sender.send(may_claim=is_free and not only_look and message.state in outbox.DUE)
        found = destination.found
        if found:
            tended.commit(f"pull request #{found.number}", lambda draft, change: self._opened(draft, found, message))

    def _opened(self, draft: Draft, found: ForgePull, message: Outgoing) -> None:
        change = self._tended.change
        key = self._host.key("pull", found.number)
        described = description.digest(message.body.strip())
        update(
            draft,
            change,
            key=key,
            number=found.number,
            url=found.html_url,
            target=found.base.ref,
            draft=found.draft,
            described=described,
        )
        issue = self.issue(draft)
        if issue and not change.has_ended:
            self._post(
                draft, message_id(f"link {change.id}"), issue, f"A pull request for this is open: {found.html_url}"
            )

    def refresh(self, found: ForgePull) -> None:
        """For a change whose branch has its head. A target that a person chose stays until covey's own changes."""
        pull = self._tended.pull
        with self._workspace.read() as snapshot:
            text = self._description(snapshot)
        text = for_sending(self._workspace.store, text)
        edits = {}
        if pull.target != self._target and found.base.ref != self._target:
            edits["base"] = self._target
        body = description.put_into(found.body or "", text)
        if pull.described != description.digest(text) and body != (found.body or ""):
            edits["body"] = body
        if edits:
            self._host.edit(pull.number, edits)
        described = description.digest(text)
        self._tended.note(
            "its pull request is up to date",
            target=self._target,
            draft=found.draft,
            described=described,
            requested=False,
        )

    def answer(self) -> None:
        """One comment for each finished task that comments or CI brought about, once its work is on the branch."""

        def unanswered(snapshot: Snapshot) -> dict[str, Turn]:
            tasks = changes.tasks_of(snapshot, self._tended.change)
            keys = {self._tended.pull.key, self.issue(snapshot)} - {""}
            done = [task for task in tasks[1:] if task.key in keys and task.state is State.DONE]
            turns = {message_id(f"answer {task.id}"): snapshot.get(Turn, task.turn) for task in done}
            return {id: turn for id, turn in turns.items() if turn and not snapshot.get(Outgoing, id)}

        def step(draft: Draft, change: ProjectChange) -> None:
            for id, turn in unanswered(draft).items():
                self._post(draft, id, self._tended.pull.key, description.answer(turn, change))

        with self._workspace.read() as snapshot:
            is_due = bool(unanswered(snapshot))
        if is_due:
            self._tended.commit("answers on its pull request", step)

    def close(self) -> None:
        """For a change that has ended. Its branch stays. A pull request that may be on its way is waited for."""
        tended = self._tended
        if not tended.pull.number:
            self.open(only_look=True)
        number = tended.pull.number
        with suppress(Gone):
            if number and tended.change.state is ChangeState.CANCELLED and self._host.pull(number).is_open:
                self._host.edit(number, {"state": "closed"})
        with self._workspace.read() as snapshot:
            message = snapshot.get(Outgoing, tended.pull.opening)
            if message and claimable_at(self._workspace, snapshot, message) > snapshot.now:
                return

        def step(draft: Draft, change: ProjectChange) -> None:
            if draft.get(Outgoing, tended.pull.opening) != message:
                raise changes.HeadMoved
            if message and message.state in outbox.UNSENT:
                outbox.move(draft, message, Stage.CANCELLED, f"Its change is {change.state}.")
            update(draft, change, state=PullState.CLOSED, trouble=None, reason="")

        tended.commit("its pull request is closed", step)

    def _post(self, draft: Draft, id: str, key: str, body: str) -> None:
        if draft.get(Outgoing, id) is None:
            source = self._host.source.name
            since = draft.last_seq(Event)
            draft.put(
                Outgoing(id=id, key=key, source=source, task="", turn="", state=Stage.QUEUED, since=since, body=body)
            )
