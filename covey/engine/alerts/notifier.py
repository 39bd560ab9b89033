"""Sends notifications through Apprise: claim by a commit, send, and commit the result."""

import os
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING

from covey.engine.dispatch import readiness, taking_back
from covey.engine.dispatch.liveness import has_died, is_ours
from covey.engine.dispatch.plan import Plan
from covey.engine.screen import for_sending
from covey.engine.workspace import Workspace
from covey.protocol.alerts import notification_text, notifications
from covey.protocol.alerts.notifications import BASELINE, Notification, NotificationState, Occasion, Topic
from covey.protocol.formats.text import new_id
from covey.protocol.record import NEVER
from covey.protocol.snapshot import Draft, Snapshot
from covey.translation import _, speaking

if TYPE_CHECKING:
    from apprise import Apprise

LEASE = timedelta(minutes=10)
"""How long a message may be on its way before its sender counts as dead."""
_PAUSE = timedelta(seconds=30)
_TYPES = {Topic.FAILURE: "failure", Topic.BUDGET: "warning", Topic.AUTHOR: "warning", Topic.CHAIN: "info"}


def _addresses(variables: tuple[str, ...]) -> Iterator[tuple[str, "Apprise | None"]]:
    """Each address under a name that gives nothing away; `None` for a variable with one that Apprise cannot read."""
    from apprise import Apprise

    for variable in variables:
        value = os.environ.get(variable, "").strip()
        if value:
            loaded = Apprise()
            if not loaded.add(value):
                yield variable, None
            for number, service in enumerate(loaded, 1):
                yield f"{variable} {number}", Apprise(service)


class Notifier:
    def __init__(self, workspace: Workspace, say: Callable[[str], None]) -> None:
        self._workspace = workspace
        self._say = say
        self._not_before = NEVER
        self._results: list[Callable[[Draft], None]] = []
        self._addresses: dict[tuple[str, ...], dict[str, Apprise | None]] = {}

    def plan(self, snapshot: Snapshot) -> Plan:
        variables = snapshot.team.config.notify_env
        if variables not in self._addresses:
            self._addresses[variables] = dict(_addresses(variables))
        usable = {name: address for name, address in self._addresses[variables].items() if address is not None}
        problems = tuple(
            f"{name} holds something that is no Apprise URL, such as ntfy://TOPIC. Nothing is sent there."
            for name in self._addresses[variables].keys() - usable.keys()
        )
        if not usable or snapshot.now < self._not_before:
            return Plan(wake_at=self._not_before if usable else None, problems=problems)
        unsent = snapshot.find(Notification, state=(NotificationState.SENDING, NotificationState.RETRY))
        waiting = [(self._due(message), message) for message in unsent]
        due = [message for moment, message in waiting if moment <= snapshot.now]
        machine = readiness.machine(self._workspace, snapshot)
        if due or self._results or not snapshot.get(Notification, BASELINE) or notifications.untold(snapshot, machine):
            return Plan({"notify": partial(self._work, usable, due)}, problems=problems)
        return Plan(wake_at=min((moment for moment, message in waiting), default=None), problems=problems)

    def _due(self, message: Notification) -> datetime:
        return message.retry or taking_back.first_seen(self._workspace, f"{message.id} {message.sender}") + LEASE

    def _is_history(self, occasion: Occasion) -> bool:
        """Whether it is too old to tell. What holds work up now is not, nor are the turns of a live dispatcher here."""
        turn = occasion.turn
        if turn is None:
            return not occasion.holds_up_work
        return turn.attached or not is_ours(self._workspace, turn) or has_died(self._workspace, turn)

    def _work(self, addresses: "dict[str, Apprise]", due: list[Notification]) -> None:
        sender = new_id()

        def claim(draft: Draft) -> list[Notification]:
            if not draft.get(Notification, BASELINE):
                notifications.turn_on(draft, list(filter(self._is_history, notifications.occasions(draft))))
            for message in due:
                notifications.take_over(draft, message, sender)
            notifications.compose(draft, sender, readiness.machine(self._workspace, draft))
            return [
                message
                for message in draft.find(Notification, state=NotificationState.SENDING)
                if message.sender == sender
            ]

        try:
            self._commit_results()
            for message in self._workspace.transact(claim):
                self._send(message, addresses)
            self._commit_results()
        except BaseException:
            self._not_before = self._workspace.now() + _PAUSE
            raise

    def _title_and_body(self, message: Notification) -> tuple[str, str]:
        workspace = self._workspace
        with workspace.read() as snapshot, speaking(snapshot.team.config.language_code):
            topics = notification_text.topics(message)
            problem = workspace.guard(snapshot.team).problem
            if problem:
                body = _(
                    "`covey status` has the text. It is not sent, because it cannot be screened: {problem}"
                ).format(problem=problem)
                return f"covey: {topics}", body
            body = notification_text.body(snapshot, message, readiness.machine(workspace, snapshot))
        title = f"covey, {workspace.root.name}: {topics}"
        return for_sending(workspace.store, title), for_sending(workspace.store, body)

    def _send(self, message: Notification, addresses: "dict[str, Apprise]") -> None:
        title, body = self._title_and_body(message)
        kind = _TYPES[next(iter(message.topics), Topic.AUTHOR)]
        missed = [
            name
            for name, address in addresses.items()
            if name not in message.reached and not address.notify(body, title, notify_type=kind, body_format="text")
        ]
        if missed:
            fate = (
                "It will be tried again." if message.attempts < len(notifications.PAUSES) else "That was the last try."
            )
            self._say(f"A notification did not reach address {', '.join(missed)}. {fate}")
        reached = tuple(name for name in addresses if name not in missed)
        self._results.append(partial(notifications.record, claimed=message, reached=reached, complete=not missed))

    def _commit_results(self) -> None:
        """One that cannot be committed now stays, so that its message is not sent again."""
        while self._results:
            self._workspace.transact(self._results[0])
            del self._results[0]


def start(workspace: Workspace, say: Callable[[str], None]) -> Notifier:
    return Notifier(workspace, say)
