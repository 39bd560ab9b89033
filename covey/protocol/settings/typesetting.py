"""The book's title and look: `sklad/book.yaml`, and on top of it `sklad/book-en.yaml` for the edition `en`."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated

from msgspec.structs import replace

from covey.protocol.formats import validation, yaml_text
from covey.protocol.formats.text import decode, one_line
from covey.protocol.formats.validation import Misspelt, Shape

FOLDER = "sklad"
LOOK = f"{FOLDER}/book.yaml"

Line = Annotated[str, lambda text: one_line(text, 300)]


class Paper(StrEnum):
    A5 = "a5"
    B5 = "b5"
    A4 = "a4"
    TRADE = "6x9"


MILLIMETRES = {Paper.A5: (148, 210), Paper.B5: (176, 250), Paper.A4: (210, 297), Paper.TRADE: (152.4, 228.6)}
_RANGES = {"font_size": (8, 24), "line_spacing": (1, 2.5), "margin": (10, 40)}


class PandocMetadata(Shape, frozen=True, kw_only=True):
    """Where a Pandoc defaults file has the title. The first release's typesetter kept one under the same name."""

    title: Line = ""
    subtitle: Line = ""
    author: tuple[Line, ...] = ()


class BookLook(Shape, frozen=True, kw_only=True):
    title: Line = ""
    subtitle: Line = ""
    author: tuple[Line, ...] = ()
    rights: Line = ""
    cover: Line = ""
    paper: Paper = Paper.A5
    margin: float = 19
    font: Line = ""
    font_size: float = 11
    line_spacing: float = 1.3
    scene_break: Line = "* * *"
    contents: bool = True
    front: tuple[Line, ...] = ()
    """Paratext that goes before the chapters, whatever its name."""
    leave_out: tuple[Line, ...] = ()
    metadata: PandocMetadata = PandocMetadata()

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            if not least <= getattr(self, name) <= most:
                raise ValueError(f"`{name}` must be between {least} and {most}")

    @property
    def byline(self) -> str:
        return ", ".join(self.author)


def look_paths(edition: str) -> list[str]:
    return [LOOK, f"{FOLDER}/book-{edition}.yaml"] if edition else [LOOK]


def parse_look(files: Mapping[str, bytes], unknown: Misspelt) -> BookLook:
    """What a later file sets replaces what an earlier one does."""
    look = BookLook()
    for path, data in files.items():
        parsed = yaml_text.parse(decode(data, path), path)
        own = validation.load(BookLook, parsed, path, unknown)
        named = {name: getattr(own.metadata, name) for name in PandocMetadata.__struct_fields__}
        look = replace(look, **{name: value for name, value in named.items() if value})
        written = {yaml_text.key_name(key) for key in parsed.data or {}}
        given = [name for name in BookLook.__struct_fields__ if yaml_text.key_name(name) in written]
        look = replace(look, **{name: getattr(own, name) for name in given})
    return look
