"""Whom a text is for. This one rule serves the file, `say`, the chat, MCP and the page."""

import re
from collections.abc import Callable
from typing import NamedTuple

from covey.protocol.formats import finished
from covey.protocol.formats.outline import BOX, BULLET, margin
from covey.protocol.formats.text import fold, one_line
from covey.protocol.inbox.entries import announces
from covey.protocol.layout import AUTHOR, DISPATCHER
from covey.protocol.team.team import Team

# Patterns are compiled when they are first used, since most commands read no entry.
_TIME = r"[\[(*]*(?:(?:\d{4}-\d\d-\d\d|\d\d?\.\d\d?\.\d{2,4})[ T,]*)?\d\d?[:.]\d\d(?::\d\d)?Z?[\])*]*[\s:,–—-]*"
_NAME = r"(?>\w(?:[\w.-]*\w)?)"
_JOIN = r"(?:\s*[,;&+/]\s*|\s+(?:i|oraz|and|und)\s+)"
_NOT_CODE = r"(?![(@\\=]|/(?!@)|:[\w/])"
"""After a name, these make it a call, a version, a path or a package."""
_MENTION = rf"(?![^\S\n]*\n)(?:{_JOIN}|\s*)[*_]*@({_NAME}){_NOT_CODE}\**"
_LABEL = rf"[*_`]*({_NAME}(?:{_JOIN}{_NAME}){{0,20}})[*`]*\s*:(?![/:\\])[*`]*"
_REQUEST = (
    r"(?i)(?:(?:please|pls|now|then|also|and|ok|hey|hi|hello|dear|can|could|would|will|you|ask|tell|have|let|get|remind|for"
    r"|prosz[eę]|popro[sś]|niech|powiedz|przeka[zż]|zapytaj|spytaj|zle[cć]|ka[zż]|teraz|potem|hej|cze[sś][cć]|czy|dla"
    r"|bitte|frage?|sage?|lass|kann|jetzt|dann|hallo|f[uü]r)[,:]? +){1,4}(?=[*_]*@)"
)
_SIGN_OFF = rf"(?:[.!?,] | [-–—→] | -> | \()((?:@{_NAME}(?:{_JOIN}| )?){{1,10}})\)?[.!?]?$"
_MENTION_BEFORE = r"@\S*$"
_ONLY_CODE = r"(?s)(```|~~~).*\1"
_ENDING = r"[aeiouy]\w{0,2}|[dsmn]"


class Addressees(NamedTuple):
    to: tuple[str, ...]
    """Roles in their own spelling, `autor` and `dyspozytor`."""
    misspelt: tuple[str, ...]
    """Names in the place of an address that are nearly a role's."""
    unknown: tuple[str, ...]
    """Other names after an `@` there, which stay in the text: a task's id, a person or a decorator."""
    label: str
    """A single word before a colon that is no role: a task's id or just prose."""
    text: str


def _known(name: str, team: Team) -> str | None:
    return fold(name) if fold(name) in (AUTHOR, DISPATCHER) else team.name(name) or team.name(name.rstrip("_"))


def _is_near_miss(word: str, team: Team, *, after_at: bool) -> bool:
    """Without an `@`, the word may be an ordinary one, such as `Krytyka` or `Planned`. So only a slip counts."""
    typed = fold(word)
    for name in [*(fold(role.name) for role in team.roles), *([AUTHOR] if after_at else [])]:
        if after_at and name.startswith(f"{typed}-"):
            return True
        if abs(len(name) - len(typed)) > 2 or len(set(name) ^ set(typed)) > 4 or "." in typed:
            continue
        from rapidfuzz.distance import OSA

        distance = OSA.distance(typed, name)
        if after_at and len(name) > 2 and distance <= (2 if len(name) > 5 else 1):
            return True
        if not after_at and len(name) > 4 and distance == 1 and _is_slip(typed, name):
            return True
    return False


def _is_slip(typed: str, name: str) -> bool:
    """Whether one changed letter is a typo. Another first letter or ending usually makes another word."""
    if sorted(typed) == sorted(name):
        return True
    from rapidfuzz.distance import Prefix

    shared = Prefix.similarity(typed, name)
    if shared == len(typed):
        return len(name) > 7
    return shared > 0 and not (shared >= len(name) - 1 and re.fullmatch(_ENDING, typed[shared:]))


def _mentions(text: str, at: int, team: Team) -> tuple[list[str], int]:
    """The names after `@` in a row, and where they end. One that is nothing like a role's ends the row."""
    names: list[str] = []
    while found := re.compile(_MENTION).match(text, at):
        if not (_known(found[1], team) or _is_near_miss(found[1], team, after_at=True)):
            return names or [found[1]], at
        names.append(found[1])
        at = found.end()
    return names, at


def _in_sentence(line: str, team: Team) -> list[str]:
    """`Ask @krytyk to …` and `…, @krytyk` are for the role. Any other mention only speaks of it."""
    request = re.match(_REQUEST, line)
    if request:
        names, end = _mentions(line, request.end(), team)
        return [] if line.startswith(("'", "’"), end) else names
    ending = line[-300:]
    sign_off = re.search(_SIGN_OFF, ending)
    if sign_off and not re.compile(_MENTION_BEFORE).search(ending, 0, sign_off.start()):
        return _mentions(sign_off[1], 0, team)[0]
    return []


def address(text: str, team: Team) -> Addressees:
    time = re.match(_TIME, text)
    start = time.end() if time else 0
    names, end = _mentions(text, start, team)
    after_at = bool(names)
    label = ""
    found = None if names else re.compile(_LABEL).match(text, start)
    if found:
        listed = re.split(_JOIN, found[1])
        if all(_known(name, team) or _is_near_miss(name, team, after_at=False) for name in listed):
            names = listed
            end = found.end()
        if len(listed) == 1 and not _known(found[1], team):
            label = found[1]
    rest = text[end:].lstrip(" :,\n").removeprefix("— ").removeprefix("– ") if end > start else text
    if not names and "@" in text:
        names = _in_sentence(text[start:].partition("\n")[0], team)
        names = [name for name in names if team.name(name) or _is_near_miss(name, team, after_at=True)]
        after_at = True
    to = tuple(dict.fromkeys(filter(None, (_known(name, team) for name in names))))
    others = [name for name in names if not _known(name, team)]
    misspelt = tuple(name for name in others if _is_near_miss(name, team, after_at=after_at))
    return Addressees(to, misspelt, tuple(name for name in others if name not in misspelt), label, rest.strip())


NamesTask = Callable[[Addressees], object]


def breaks_off(line: str, lead_in: str, team: Team, names_task: NamesTask) -> bool:
    """Whether a line that stands below `lead_in` is a message of its own.

    Below an order that ends in a colon, `name: …` is what the order speaks of, such as a dialogue.
    """
    if "@" not in line and ":" not in line:
        return False
    addressed = address(line, team)
    if "@" not in line and announces(lead_in) and address(lead_in, team).to:
        return False
    if "@" not in line and addressed.to in ((AUTHOR,), (DISPATCHER,)):  # `Autor: Jan Nowak`
        return False
    return bool(addressed.to or addressed.misspelt or names_task(addressed))


def below(lead_in: str) -> str:
    return f"(Written under: {one_line(lead_in)})"


def below_code(code: str) -> str:
    return f"Written below this:\n{code}"


class _Lines(NamedTuple):
    lines: list[str]
    indent: int = -1
    """Of its bullet, if it has one."""
    context: str = ""


def split(text: str, team: Team, names_task: NamesTask) -> list[tuple[str, str]]:
    """Each line that starts with an address begins a message. Returns each with a remark on its place.

    Code, quotes and finished items begin none. A list item's message ends where its item ends.
    """
    if "\n" not in text:
        return [(text, "")]
    parts = [_Lines([])]
    nesting = [parts[0]]
    in_code = False
    finished_at: int | None = None
    for line in text.split("\n"):
        indent = margin(line)
        bullet = None if in_code else BULLET.match(line)
        in_code ^= line.lstrip().startswith(("```", "~~~"))
        if finished_at is not None and line.strip() and indent <= finished_at:
            finished_at = None
        while bullet and nesting[-1].indent >= indent:
            nesting.pop()
        words = line[bullet.end() if bullet else indent :]
        if bullet and finished_at is None and finished.is_marked(words):
            finished_at = indent
        box = BOX.match(words) if bullet else None
        words = words[box.end() if box else 0 :]
        lead_in = next(iter(nesting[-1].lines), "")
        may_start = bullet or (lead_in and (not indent or words.startswith("@")))
        is_prose = not in_code and finished_at is None and not words.startswith((">", "|"))
        if may_start and is_prose and breaks_off(words, lead_in, team, names_task):
            lead_in = lead_in if bullet else next(iter(parts[0].lines), "")
            has_context = announces(lead_in) or (bullet and indent)
            part = _Lines([words], indent if bullet else -1, below(lead_in) if has_context and lead_in else "")
            parts.append(part)
            nesting = [*nesting, part] if bullet else [part]
        else:
            width = nesting[-1].indent + 2 if nesting[-1].indent >= 0 else 0
            nesting[-1].lines.append(line[min(width, indent) :])
    said = [("\n".join(part.lines).strip(), part.context) for part in parts]
    if len(said) > 1 and is_only_lead_in(said[0][0], team):
        del said[0]
    elif len(said) > 1 and re.fullmatch(_ONLY_CODE, said[0][0]):
        code, _ = said.pop(0)
        said[0] = (said[0][0], below_code(code))
    return [(words, context) for words, context in said if words]


def is_only_lead_in(text: str, team: Team) -> bool:
    """A line such as `For today:` above lines for roles asks the lead for nothing."""
    return "\n" not in text and announces(text) and not address(text, team).to
