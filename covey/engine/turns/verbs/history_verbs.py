"""A role's verbs for what has changed, and when."""

from collections.abc import Sequence

from covey.engine.history.for_roles import RoleHistory
from covey.engine.history.in_project import ProjectRoleHistory
from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs.base import Verb
from covey.errors import BadInput
from covey.protocol.formats.text import counted, lines, listed, one_line, printable
from covey.store.git import diffs
from covey.store.git.diffs import Difference

_REPLY_CHARS = 12_000
_LISTED_CHANGES = 20
_MOST_CHANGES = 100


def _history(open_turn: OpenTurn) -> RoleHistory | ProjectRoleHistory:
    return ProjectRoleHistory(open_turn) if open_turn.site.project else RoleHistory(open_turn)


class History(Verb, frozen=True):
    """List the turns that changed a file, or read it `before` one."""

    path: str
    before: str = ""
    line: int = 1
    last: int = 0

    reads_only = True

    def perform(self, open_turn: OpenTurn) -> str:
        if self.line < 1 or (self.last and self.last < self.line):
            raise BadInput("`line` counts from 1, and `last` cannot come before it.")
        history = _history(open_turn)
        path = history.committed_path(self.path)
        if not self.before:
            return self._listing(open_turn, history, path)
        text = diffs.text_of(open_turn.site.objects, history.version(path, self.before))
        if text is None:
            raise BadInput(f"`{one_line(path)}` was binary or very large then.")
        return self._numbered(lines(printable(open_turn.guard.redact(text))))

    def _listing(self, open_turn: OpenTurn, history: RoleHistory | ProjectRoleHistory, path: str) -> str:
        with open_turn.workspace.read() as snapshot:
            zone = snapshot.team.config.local_zone
        end = min(self.last or self.line + _LISTED_CHANGES - 1, self.line + _MOST_CHANGES - 1)
        changes = history.changes(path, end + 1)
        rows = []
        for change in changes[self.line - 1 : end]:
            origin = change.origin
            size = open_turn.guard.redact(change.size(path))
            summary = one_line(open_turn.guard.redact(origin.summary), 80)
            rows.append(f"{origin.id} {origin.when.astimezone(zone):%Y-%m-%d %H:%M} {origin.who} ({size}): {summary}")
        if len(changes) > end:
            rows.append(f"[older ones: line {end + 1}]")
        return "\n".join(rows) or f"It has had {counted(len(changes), 'change')}."

    def _numbered(self, found: list[str]) -> str:
        if self.line > len(found):
            return f"It had {counted(len(found), 'line')}."
        rows: list[str] = []
        room = _REPLY_CHARS
        for number, line in enumerate(found[self.line - 1 : self.last or None], self.line):
            if rows and len(line) > room:
                rows.append(f"[cut: it had {counted(len(found), 'line')}; go on with line {number}]")
                break
            rest = f" [cut: {counted(len(line) - room, 'more character')}]" if len(line) > room else ""
            rows.append(f"{number}: {line[:room].rstrip()}{rest}")
            room -= len(rows[-1])
        return "\n".join(rows)


class Diff(Verb, frozen=True):
    """Show your changes, a turn's, or all `since` a turn."""

    path: str = ""
    turn: str = ""
    since: str = ""
    part: int = 1

    reads_only = True

    def perform(self, open_turn: OpenTurn) -> str:
        if self.turn and self.since:
            raise BadInput("Give `turn` or `since`, not both.")
        history = _history(open_turn)
        path = history.path(self.path)
        if self.turn:
            differences = history.of_turn(self.turn, path)
        elif self.since:
            differences = history.since(self.since, path)
        else:
            differences = history.own_work(path)
        if not differences:
            return f"No changes in `{one_line(path)}`." if path else "No changes."
        return self._part_of(differences)

    def _part_of(self, differences: Sequence[Difference]) -> str:
        parts = diffs.in_parts(differences, _REPLY_CHARS)
        if not 1 <= self.part <= len(parts):
            raise BadInput(f"This diff has {counted(len(parts), 'part')}.")
        text = parts[self.part - 1].text
        to_come = list(dict.fromkeys(path for part in parts[self.part :] for path in part.paths))
        if not to_come:
            return text
        return f"{text}\n[part {self.part} of {len(parts)}; ask for the next `part`, or a `path`: {listed(to_come)}]"


VERBS = (History, Diff)
