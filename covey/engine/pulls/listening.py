"""Turning what people and CI say on a forge into events. Only people with write access are heard."""

import re
from collections.abc import Iterable

from covey.engine.pulls.tended import TendedChange, update
from covey.engine.workspace import Workspace
from covey.outside.forge_types import User
from covey.outside.pulls.host import PullHost
from covey.outside.pulls.shapes import FailedCheck, ReviewComment
from covey.protocol.alerts import notice
from covey.protocol.formats.text import one_line
from covey.protocol.layout import CONFIG
from covey.protocol.projects.change import ProjectChange
from covey.protocol.pulls import waking
from covey.protocol.snapshot import Draft
from covey.protocol.tasks.event import Effect, Event, event_id

_HUNK_LINES = 6
_LOGS = 3
"""A matrix of jobs mostly fails in one way."""
_LOG_CHARS = 5000
_SUMMARY_CHARS = 2000
_TRIGGER = re.compile(r" \((push|pull_request)\)$")
"""Gitea adds it to a check's name."""


class Listener:
    def __init__(self, workspace: Workspace, host: PullHost) -> None:
        self._workspace = workspace
        self._host = host

    def event(self, key: str, what: str, title: str, body: str = "", effect: Effect = Effect.WAKE) -> Event:
        """`what` tells it from every other event with the key."""
        source = self._host.source
        id = event_id(str(source.kind), f"{key} {what}")
        return Event(id=id, key=key, source=source.name, effect=effect, title=title, body=body)

    def is_new(self, event: Event) -> bool:
        with self._workspace.read() as snapshot:
            return snapshot.get(Event, event.id) is None

    def may_steer(self, user: User | None) -> bool:
        """If the forge does not say, the person is not heard, and the author is told."""
        allowed = self._host.may_steer(user)
        if allowed is None and user:
            source = self._host.source
            text = (
                f"{source.name} does not tell covey's token whether {one_line(user.login, 60)} may write to "
                f"{self._host.repository}, so their labels and comments are passed over. Add them to "
                f"`sources.{source.name}.trusted` in {CONFIG}, or make covey's account an administrator there."
            )
            self._workspace.transact(lambda draft: notice.raise_once(draft, text))
        return bool(allowed)

    def heard(self, key: str, comments: Iterable[ReviewComment]) -> list[Event]:
        """The events for the comments that are new and ask for something."""
        events = []
        for comment in comments:
            writing = comment.writing
            if writing.marker or not (writing.body or "").strip() or writing.state == "APPROVED":
                continue
            event = self.event(key, comment.name, _heading(comment), _text(comment))
            if self.is_new(event) and self.may_steer(writing.user):
                events.append(event)
        return events

    def hear_reviews(self, tended: TendedChange) -> None:
        pull = tended.pull
        events = self.heard(pull.key, [*self._host.comments(pull.number), *self._host.reviews(pull.number)])

        def step(draft: Draft, change: ProjectChange) -> None:
            if waking.for_comments(draft, change, events):
                update(draft, change, ci_rounds=0)

        if events:
            tended.commit("review comments", step)

    def hear_ci(self, tended: TendedChange) -> None:
        """A check wakes the change once for each head, and not if it fails on the base too."""
        head = tended.change.head
        failed = {check.name: check for check in self._host.failed_checks(head)}
        failing = tuple(sorted(one_line(name, 100) for name in failed))
        events = {name: self.event(tended.pull.key, f"ci {head} {name}", f"CI failed: {name}") for name in failed}
        new = [failed[name] for name, event in events.items() if self.is_new(event)]
        if new and tended.pull.ci_rounds < waking.MOST_CI_ROUNDS:
            on_base = {_TRIGGER.sub("", check.name) for check in self._host.failed_checks(tended.change.start)}
            own = [check for check in new if _TRIGGER.sub("", check.name) not in on_base]
            if own:
                return self._wake_for_ci(tended, own, failing)
        return tended.note("CI fails" if failing else "CI no longer fails", failing=failing)

    def _wake_for_ci(self, tended: TendedChange, checks: list[FailedCheck], failing: tuple[str, ...]) -> None:
        head = tended.change.head
        events = []
        for place, check in enumerate(checks):
            parts = [f"{check.name} failed on {head[:12]}. {check.url}".strip()]
            if place < _LOGS:
                log = self._host.log_end(check, head)[-_LOG_CHARS:]
                parts += [check.summary[:_SUMMARY_CHARS], f"The end of its log:\n{log}" if log else "covey has no log."]
            body = "\n\n".join(filter(None, parts))
            events.append(self.event(tended.pull.key, f"ci {head} {check.name}", f"CI failed: {check.name}", body))

        def step(draft: Draft, change: ProjectChange) -> None:
            if waking.for_failed_ci(draft, change, events):
                update(draft, change, ci_rounds=tended.pull.ci_rounds + 1, failing=failing)

        tended.commit("CI failed", step)


def _heading(comment: ReviewComment) -> str:
    writing = comment.writing
    if writing.path:
        return f"{writing.login} on " + ", ".join(filter(None, [writing.path, comment.line]))
    return f"{writing.login} asks for changes" if "CHANGES" in writing.state else f"{writing.login} comments"


def _text(comment: ReviewComment) -> str:
    lines = comment.hunk.splitlines()[-_HUNK_LINES:] if comment.line else []
    hunk = "\n".join(f"    {line[:200]}" for line in lines)
    return f"{comment.writing.body}\n\nThe diff there:\n{hunk}" if hunk else comment.writing.body or ""
