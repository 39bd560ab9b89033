"""The parts of a brief. Each has a fixed size, and keeps what does not fit for the verb `more`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from covey.protocol.settings.role import Role
from covey.protocol.turns import terms

PAGE_CHARS = 16_000


class BriefPart(NamedTuple):
    title: str
    text: str
    name: str = ""
    """What the role calls the part when it asks for the rest."""
    rest: str = ""


def split(text: str, size: int) -> tuple[str, str]:
    """The start that fits and the rest, parted at the end of a line if one is near."""
    if len(text) <= size:
        return text, ""
    end = text.rfind("\n", size // 2, size + 1)
    if end >= 0:
        return text[:end], text[end + 1 :]
    return f"{text[:size]}…", f"…{text[size:]}"


def cut(title: str, name: str, text: str, size: int) -> BriefPart:
    start, rest = split(text, size)
    return BriefPart(title, start, name, rest)


def latest(title: str, name: str, items: Sequence[str], size: int) -> BriefPart:
    """A part that keeps its end."""
    text = "\n".join(items)
    if len(text) <= size:
        return BriefPart(title, text)
    return BriefPart(title, f"[earlier notes are left out]\n…{text[-size:]}", name, f"{text[:-size]}…")


def shares(lengths: Mapping[str, int], size: int) -> dict[str, int]:
    """Divide `size` so that short texts are whole, and long ones get equal shares of what is left."""
    given: dict[str, int] = {}
    for name in sorted(lengths, key=lengths.__getitem__):
        given[name] = min(lengths[name], size // (len(lengths) - len(given)))
        size -= given[name]
    return given


def pages(text: str) -> list[str]:
    found = []
    while text:
        page, text = split(text, PAGE_CHARS)
        found.append(page)
    return found


def render(role: Role, parts: Sequence[BriefPart]) -> str:
    sections = []
    for part in parts:
        paragraphs = [part.text] if part.text else []
        if part.rest:
            paragraphs.append(f"[Cut. {terms.more(role, part.name)} gives the other {len(part.rest):,} characters.]")
        if paragraphs:
            sections.append("\n\n".join([f"## {part.title}", *paragraphs]))
    return "\n\n".join(sections) + "\n"


def left_out(parts: Sequence[BriefPart]) -> dict[str, str]:
    return {part.name: part.rest for part in parts if part.rest}
