"""A task's file that is spelled as other tools spell it: read as it is meant, and written under its own keys."""

import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from covey.errors import BadFile
from covey.protocol.formats.text import fold, one_line
from covey.protocol.formats.validation import FLAGS
from covey.protocol.formats.yaml_text import ParsedYaml, key_name
from covey.protocol.layout import AUTHOR
from covey.protocol.tasks import task_words
from covey.protocol.tasks.task_words import Standing

_KEYS = {
    "state": ("state", "status", "stan", "zustand"),
    "priority": ("priority", "prio", "priorytet", "prioritat"),
    "role": ("role", "assignee", "assignees", "assignedto", "assigned", "rola", "rolle"),
    "after": ("after", "dependencies", "dependson", "depends", "deps", "blockedby", "requires", "prerequisites"),
}
"""For each of covey's keys, its spellings in small letters alone. The first that a file has counts."""
_OTHER_KEYS = frozenset(key for own, *others in _KEYS.values() for key in others)
_STATES = {
    Standing.OPEN: "open",
    Standing.STARTED: "in_progress",
    Standing.HELD: "blocked",
    Standing.DONE: "done",
    Standing.FAILED: "failed",
    Standing.CANCELLED: "cancelled",
}
_AS_IN_BACKLOG_MD = {"open": "To Do", "in_progress": "In Progress"}
_NOBODY = ("none", "nobody", "unassigned", "n/a", "-", "tbd")
_FIELD_LINE = re.compile(
    r"(?im)^(?P<marks>[-*>#| ]*+)(?P<key>status|stan|priority|depends on|dependencies|blocked by)[* ]*+"
    r"(?P<colon>:|\||\n)[*\s]*+(?P<value>[^\n]+)"
)
"""A line of the text such as `**Status:** Done`."""
_FIELDS_WITHIN = 1500
_NUMBERED = re.compile(r"(?P<prefix>[a-z]+-)?(?P<number>\d+)(?P<rest>(?:\.\d+)*)")


def _plain(key: str) -> str:
    return re.sub(r"[\W_]", "", fold(key))


def _in_text(body: str, *keys: str) -> re.Match[str] | None:
    return next((found for found in _FIELD_LINE.finditer(body[:_FIELDS_WITHIN]) if _plain(found["key"]) in keys), None)


def is_coveys_own(data: Mapping[str, Any]) -> bool:
    """A quick look that spares most files the rest."""
    priority = data.get("priority")
    is_plain = data.get("state") in _STATES.values() and isinstance(priority, str) and priority.isdigit()
    return is_plain and "rev" in data and all(key.islower() and key.replace("_", "") not in _OTHER_KEYS for key in data)


def names(value: Any) -> list[str]:
    """The people in an `assignee`."""
    items = value if isinstance(value, list) else str(value or "").split(",")
    found = (item.strip("@` ") for item in items if isinstance(item, str))
    return [name for name in found if name and name.lower() not in _NOBODY]


def link(typed: str, own_id: str) -> str:
    """The id that a dependency stands for. Backlog.md takes `7`, `task-7` and `task-007` for the same task."""
    name = posixpath.basename(fold(typed).strip("#[]` ")).removesuffix(".md")
    found, own = _NUMBERED.fullmatch(name), _NUMBERED.fullmatch(fold(own_id))
    if not (found and own and found["prefix"] in (None, "task-", own["prefix"])):
        return name
    width = len(own["number"]) if own["number"].startswith("0") else 0
    number = found["number"].zfill(width) if own["prefix"] or width else found["number"]
    return f"{own['prefix'] or found['prefix'] or ''}{number}{found['rest']}"


class OtherKeys:
    def __init__(self, parsed: ParsedYaml, path: str) -> None:
        self._parsed = parsed
        self._path = path
        self._typed = {_plain(key): key for key in parsed.data}
        self._keys: dict[str, str] = {}
        """The file's key for each of covey's."""
        for own, spellings in _KEYS.items():
            present = [self._typed[key] for key in spellings if key in self._typed]
            if present:
                self._keys[own] = next((key for key in present if parsed.data[key]), present[0])

    def _get(self, name: str) -> Any:
        return self._parsed.data.get(self._keys.get(name) or self._typed.get(name, name))

    def _is_other(self, own: str) -> bool:
        return own in self._keys and _plain(self._keys[own]) != own

    @property
    def _has_priority_word(self) -> bool:
        return task_words.priority(str(self._get("priority") or "5")) is not None

    @property
    def is_brought(self) -> bool:
        """Whether the file has keys or words that covey goes on using, and that covey 0.1.0 would misread."""
        return any(map(self._is_other, _KEYS)) or self._has_priority_word

    def translated(self, body: str) -> ParsedYaml:
        """The front matter in covey's keys and words."""
        found = {"priority": self._priority(), "role": self._role(), "after": self._after()} | self._state(body)
        if not self._get("rev"):
            found |= {key: value for key, value in self._from_text(body).items() if key not in self._keys}
        replaced = {
            *self._keys.values(),
            *([] if self._is_moment(self._get("created")) else [self._typed.get("created")]),
        }
        data = {key: value for key, value in self._parsed.data.items() if key not in replaced}
        lines = self._parsed.lines | {(own,): self._parsed.lines.get((key,), 1) for own, key in self._keys.items()}
        return ParsedYaml({key: value for key, value in found.items() if value} | data, lines, self._parsed.spans)

    def _from_text(self, body: str) -> dict[str, Any]:
        priority, after = _in_text(body, "priority"), _in_text(body, "dependson", "dependencies", "blockedby")
        number = task_words.priority(priority["value"].replace("*", "")) if priority else None
        # Only a line of ids counts, since "Dependencies" also heads lists of libraries.
        listed = (
            re.sub(r"(?i)\([^()]*\)|\b(?:tasks? |and )|[|*`]", "", after["value"])
            if after and after["colon"] != "\n"
            else ""
        )
        ids = re.findall(r"[^\s,;]+", listed)
        are_ids = all(re.fullmatch(r"#?(?:[A-Za-z]+-)*[A-Za-z]?\d[\w.-]*", each) for each in ids)
        links = [link(each, str(self._get("id"))) for each in ids] if are_ids else []
        return {"priority": str(number) if number else None, "after": links}

    def _is_moment(self, value: Any) -> bool:
        """Another tool's `created` may hold any text."""
        with suppress(ValueError):
            return bool(datetime.fromisoformat(str(value)))
        return not self.is_brought

    def _priority(self) -> Any:
        typed = self._get("priority")
        if typed == "0" and self.is_brought:
            return "1"
        return str(task_words.priority(typed) or typed) if isinstance(typed, str) else typed

    def _role(self) -> Any:
        if self._is_other("role"):
            return next(iter(names(self._get("role"))), None)
        # covey's own `owner` is who filed the task. In a file that covey has not written, it is who has to do it.
        owners = [] if self._get("rev") else names(self._get("owner"))
        return self._get("role") or next((name for name in owners if name != AUTHOR), None)

    def _after(self) -> Any:
        typed = self._get("after")
        if not self._is_other("after"):
            return typed
        items = re.findall(r"[^\s,;]+", typed) if isinstance(typed, str) else typed or []
        if not isinstance(items, list) or not all(isinstance(item, str | None) for item in items):
            return typed
        return [link(item, str(self._get("id"))) for item in items if item and item.lower() not in _NOBODY]

    def _state(self, body: str) -> dict[str, Any]:
        typed = self._get("state")
        if typed and not self._is_other("state") and (not isinstance(typed, str) or typed in _STATES.values()):
            return {"state": typed}
        word = str(typed) if typed else self._state_elsewhere(body)
        standing = task_words.standing(word)
        if typed and standing is None:
            if not self._is_other("state"):
                return {"state": typed}
            key = self._keys["state"]
            problem = f"{key}: it is not clear whether `{one_line(word, 40)}` is work to be done."
            raise BadFile(self._path, self._parsed.lines.get((key,), 1), problem, "Write To Do, On Hold or Done.")
        if word and standing is None:
            standing = Standing.HELD
        if standing is not Standing.DONE and not self._get("rev"):
            standing = self._by_folder() or standing
        if standing is Standing.STARTED and not self._get("turn") and (self._is_other("state") or not typed):
            standing = Standing.OPEN  # no role of this team is at work on it
        state: dict[str, Any] = {"state": _STATES[standing] if standing else None}
        if standing is Standing.HELD and not (self._get("wait") or self._get("reason")):
            state["reason"] = held_because(word)
        return state

    def _state_elsewhere(self, body: str) -> str:
        """A flag such as `done: true`, or a line such as `**Status:** Done` near the top of the text."""
        for key, word in (("done", "done"), ("completed", "done"), ("archived", "archived"), ("draft", "draft")):
            value = fold(str(self._get(key)))
            if FLAGS.get(value) or re.match(r"\d{4}-\d\d", value):
                return word
        found = _in_text(body, "status", "stan")
        word = found["value"].strip("*| ") if found else ""
        is_styled_as_field = found and "**" in found["marks"] and not self._get("rev")
        return word if is_styled_as_field or task_words.standing(word) else ""

    def _by_folder(self) -> Standing | None:
        """Some tools move a file to `done/` or `archive/` and leave its text as it was."""
        folders = (
            task_words.standing({"archive": "archived"}.get(fold(name), name)) for name in self._path.split("/")[1:-1]
        )
        return next((each for each in folders if each in (Standing.DONE, Standing.CANCELLED)), None)

    def respelled(self, changed: Mapping[str, Any], old: Mapping[str, Any]) -> dict[str, Any]:
        """The changes of covey's fields, under the file's own keys and in its own words."""
        fields = {key: value for key, value in changed.items() if key not in _KEYS}
        if "created" in self._typed:
            fields.pop("created", None)
        for own in (own for own in _KEYS if own in changed):
            is_said_already = own in self._keys or own == "priority"
            if changed[own] != old.get(own) or not is_said_already:
                key = self._keys.get(own, own)
                fields[key_name(key)] = self._spelled(own, changed[own])
        return fields

    def _spelled(self, own: str, value: Any) -> Any:
        typed = self._get(own)
        if own == "priority" and self._has_priority_word:
            words = (word for word, number in task_words.PRIORITIES.items() if number == value)
            return next((word for word in words if word.isalpha() == typed.isalpha()), value)
        if not self._is_other(own):
            return value
        if own == "state" and str(typed)[:1].isupper():
            return _AS_IN_BACKLOG_MD.get(value, value.title())
        if own == "role" and isinstance(typed, list):
            return [name for name in (value, *typed[1:]) if name]
        return [] if own == "after" and not value else value


def held_because(status: str) -> str:
    return f"Its status is “{one_line(status, 40)}”."
