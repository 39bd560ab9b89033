"""Text as people type it: decoding, comparing and showing it safely."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from hashlib import blake2s

from covey.errors import BadFile
from covey.translation import Later, _, later

BOM = "\ufeff"
MAX_FILE_BYTES = 8 * 1024 * 1024
MAX_TEXT_CHARS = 1024 * 1024

_SAVE_AGAIN = "Save it again with the UTF-8 encoding."
_MARKS = re.compile("[\u0300-\u036f\u200b\ufeff]")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CONFLICT = re.compile(r"^\ufeff?(?:<{7}|>{7})(?: |\r?$)", re.MULTILINE)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def decode(data: bytes, path: str) -> str:
    """The file's text. A BOM and the line endings stay, so that an edit can keep them."""
    if len(data) > MAX_FILE_BYTES:
        raise BadFile(path, 1, f"the file is larger than {MAX_FILE_BYTES >> 20} MiB.", "Split it or shorten it.")
    _refuse_utf16(data, path)
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError as error:
        raise BadFile(path, data.count(b"\n", 0, error.start) + 1, "the file is not UTF-8.", _SAVE_AGAIN) from None


def decode_leniently(data: bytes, path: str) -> str:
    """For a file of many items, where a bad byte spoils only its own. `encode_leniently` gives the same bytes back."""
    _refuse_utf16(data, path)
    return data.decode(errors="surrogateescape")


def encode_leniently(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def is_utf8(text: str) -> bool:
    """Whether `decode_leniently` met no bad byte in this text."""
    return text.isascii() or not re.search("[\ud800-\udfff]", text)


def misnamed(path: str) -> BadFile:
    return BadFile(printable(path), 1, "the file's name is not UTF-8.", "Rename it.")


def _refuse_utf16(data: bytes, path: str) -> None:
    if data[:2] in (b"\xff\xfe", b"\xfe\xff") or b"\0" in data[:2]:
        raise BadFile(path, 1, "the file is not UTF-8; it looks like UTF-16.", _SAVE_AGAIN)


def refuse_bare_returns(text: str, path: str) -> None:
    """Refuse lines that end in CR alone. git takes such a file for one line, so no edit of it could be merged."""
    if "\r" in text and "\n" not in text.rstrip() and "\r" in text.strip():
        raise BadFile(path, 1, "the lines end in a bare CR.", "Save the file again with LF or CRLF line endings.")


def refuse_conflicts(text: str, path: str) -> None:
    if "<<<<<<<" not in text and ">>>>>>>" not in text:  # much quicker than the pattern
        return
    found = _CONFLICT.search(text)
    if found:
        line = text.count("\n", 0, found.start()) + 1
        raise BadFile(path, line, "the file holds git conflict markers.", "Keep one side and delete the markers.")


def lines(text: str) -> list[str]:
    """Lines with their endings. Unlike `str.splitlines`, only a line feed ends one."""
    return _LINE.findall(text)


def newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def append(text: str, addition: str, line_ending: str = "") -> str:
    """Add lines at the end, with the file's own line endings."""
    line_ending = line_ending or newline(text)
    if text.removeprefix(BOM) and not text.endswith("\n"):
        text += line_ending
    return text + addition.replace("\n", line_ending)


def tidy(text: str) -> str:
    """Drop the differences that an editor makes and a reader cannot see."""
    return unicodedata.normalize("NFC", text.removeprefix(BOM)).replace("\r\n", "\n").replace("\xa0", " ")


def fold(text: str) -> str:
    """A form for comparing that ignores case, Unicode form and diacritics."""
    if text.isascii():
        return text.lower()
    return _MARKS.sub("", unicodedata.normalize("NFKD", text.casefold())).replace("ł", "l")


def printable(text: str) -> str:
    """Text that cannot change a terminal's state."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 200) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def quoted(text: str) -> str:
    """Text from outside as a block quote, so that none of its lines can pass for one of covey's."""
    return "\n".join(f"> {line}".rstrip() for line in printable("\n".join(text.strip().splitlines())).split("\n"))


def slug(text: str, limit: int = 32) -> str:
    """A piece of a file name that is valid on every system."""
    return re.sub("[^a-z0-9]+", "-", fold(text))[:limit].strip("-")


def spell_id(data: bytes) -> str:
    """One character per byte. A letter and a digit come first, so that no id reads as a number or a word."""
    letters = "abcdefghjkmnpqrstuvwxyz"
    digits = "23456789"
    alphabets = [letters, digits] + [letters + digits] * (len(data) - 2)
    return "".join(alphabet[byte % len(alphabet)] for alphabet, byte in zip(alphabets, data, strict=True))


def new_id(length: int = 8) -> str:
    return spell_id(os.urandom(length))


def derived_id(source: str) -> str:
    """An id that depends only on `source`, so that every clone arrives at the same one."""
    return spell_id(blake2s(source.encode(), digest_size=8).digest())


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def listed(paths: Sequence[str], most: int = 10) -> str:
    """The paths on one line. Those past the first `most` are only counted."""
    shown = ", ".join(one_line(path, 300) for path in paths[:most])
    return later("{shown} and {rest} more", shown=shown, rest=len(paths) - most) if len(paths) > most else shown


def suggest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """A 'Did you mean' sentence, or nothing."""
    from difflib import get_close_matches

    known = {fold(choice): choice for choice in choices}
    typed = fold(word[:100])
    completions = [name for name in known if name.startswith(f"{typed}-")][:3]
    close = completions or get_close_matches(typed, known, n=1, cutoff=cutoff)
    names = [f"`{known[name]}`" for name in close]
    return Later(lambda: _("Did you mean {names}?").format(names=_(" or ").join(names))) if close else ""


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(text))


def word_count(text: str) -> int:
    """Runs of text between blanks that hold a letter or a digit."""
    return len(re.findall(r"[^\W_]\S*", text))


def without_logins(text: str) -> str:
    """The text with no user or password in its URLs."""
    return re.sub(r"(?<=://)[^/@\s]+@", "", text)
