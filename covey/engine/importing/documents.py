"""The words of Word, ODT and PDF documents, without formatting. Notes go to the end, so that sentences stay whole."""

import logging
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from covey.engine.importing import archives
from covey.errors import BadInput
from covey.translation import later

SUFFIXES = (".docx", ".odt", ".pdf")
OCR_HINT = later("Run it through a text recognition (OCR) program, and import the result.")

_NOT_ODT_TEXT = (
    "text:tracked-changes",
    "office:annotation",
    "text:note-citation",
    "draw:image",
    "svg:title",
    "svg:desc",
)
_FEWEST_WORDS = 15
"""A page with a picture and fewer words is a scan, perhaps with the scanner's stamp."""
_PAGE_NUMBER = re.compile(r"[-–— ]*(\d{1,4})[-–— ]*")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_BROKEN_WORD = re.compile(r"(?<=[^\W\d])-\n(?=[a-zß-öø-ÿąćęłńśźż])")


class DocumentText(NamedTuple):
    text: str
    scanned_pages: tuple[int, ...] = ()
    pages: tuple[str, ...] = ()
    """A PDF's text once more, page by page."""


def read(file: Path) -> DocumentText:
    suffix = file.suffix.lower()
    with archives.naming_damage(file):
        if suffix == ".pdf":
            return _pdf(file)
        archives.refuse_large_document(file)
        paragraphs = _word(file) if suffix == ".docx" else _odt(file)
    return DocumentText(_joined(paragraphs))


def _joined(paragraphs: Iterable[str]) -> str:
    return "\n".join(f"{paragraph.strip()}\n" for paragraph in paragraphs if paragraph.strip()).replace("\xad", "")


def _word(file: Path) -> list[str]:
    import mammoth
    from bs4 import BeautifulSoup

    with file.open("rb") as stream:
        html = mammoth.convert_to_html(stream, convert_image=lambda image: [], include_embedded_style_map=False).value
    page = BeautifulSoup(html, "html.parser")
    for link in page.find_all("a", href=re.compile("^#(?:foot|end)note-")):
        link.clear()
    for line_break in page.find_all("br"):
        line_break.append("\n")
    for block in page.find_all(re.compile(r"^(?:p|li|h\d)$")):
        block.insert(0, "\0")
    return page.get_text().split("\0")


def _odt(file: Path) -> list[str]:
    import odfdo

    body = odfdo.Document(file).body
    for aside in body.get_elements(" | ".join(f".//{tag}" for tag in _NOT_ODT_TEXT)):
        aside.delete()
    # Notes and text boxes stand inside a paragraph. The innermost are taken out first.
    inner = []
    for paragraph in reversed(body.get_elements(".//*[self::text:p or self::text:h]//*[self::text:p or self::text:h]")):
        inner.append(paragraph.inner_text)
        paragraph.delete()
    for emptied in body.get_elements(".//text:note | .//text:p//draw:frame"):
        emptied.delete()
    for link in body.get_elements(".//text:a"):  # or its address is given with its words
        link.tag = "text:span"
    return [*(paragraph.inner_text for paragraph in body.get_elements(".//text:p | .//text:h")), *reversed(inner)]


def _pdf(file: Path) -> DocumentText:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings would go to the author's terminal
    pages = pypdf.PdfReader(file).pages
    texts = [page.extract_text().strip() for page in pages]
    nearly_empty = [number for number, text in enumerate(texts, 1) if len(text.split()) < _FEWEST_WORDS]
    scanned = tuple(number for number in nearly_empty if len(pages[number - 1].images))
    if not any(text for number, text in enumerate(texts, 1) if number not in scanned):
        raise BadInput(later("{file} holds no text; it may be a scan.", file=file), OCR_HINT)
    lines = _without_page_numbers(texts)
    whole = _as_prose([line for page in lines for line in page])
    return DocumentText(whole, scanned, tuple(map(_as_prose, lines)))


def _as_prose(lines: list[str]) -> str:
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), "\n".join(lines))
    return _joined([_with_whole_words(text)])


def _with_whole_words(text: str) -> str:
    """Where a PDF breaks words with soft hyphens, a real one at the end of a line belongs to its word."""
    text = re.sub(r"\xad(?!\n)", "-", text)  # within a line it was drawn, and only shares the hyphen's glyph
    text = re.sub(r"[-\xad]\n-(?=\w)", "-", text)  # Polish repeats a word's own hyphen on the next line
    if "\xad\n" in text:
        return _BROKEN_WORD.sub("-", re.sub(" ?\xad\n", "", text))
    return _BROKEN_WORD.sub("", text)


def _without_page_numbers(texts: list[str]) -> list[list[str]]:
    """A number alone on a page's first or last line is its page number if a page beside it counts along."""
    pages = [[line.strip() for line in text.splitlines()] for text in texts]
    numbers: dict[tuple[int, int], int] = {}
    for index, lines in enumerate(pages):
        for at in (0, len(lines) - 1):
            found = _PAGE_NUMBER.fullmatch(lines[at]) if lines else None
            if found:
                numbers[index, int(found[1])] = at
    for (index, number), at in sorted(numbers.items(), key=lambda item: -item[1]):
        if (index - 1, number - 1) in numbers or (index + 1, number + 1) in numbers:
            del pages[index][at]
    return pages
