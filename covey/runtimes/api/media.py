"""Images and PDFs: what may be sent to a model, and a PDF's text for when it may not."""

import base64
import io
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import sha256
from typing import TYPE_CHECKING

from covey.errors import BadInput
from covey.protocol.formats.text import one_line

if TYPE_CHECKING:
    import pypdf

PDF = "application/pdf"
MAX_IMAGE_BYTES = 7 * 512 * 1024
"""Under Anthropic's 5 MB, once it is in base64."""
MAX_PDF_BYTES = 8 * 1024 * 1024
MAX_PDF_PAGES = 30
MAX_PDF_BYTES_FOR_TEXT = 64 * 1024 * 1024
_CHARACTERS_A_PAGE = 9000
"""A page or an image costs about as much as this much text."""
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
    PDF: rb"%PDF-",
}


@dataclass(frozen=True)
class Media:
    name: str
    type: str
    data: bytes = field(repr=False)
    as_text: Callable[[], str] = field(repr=False)
    """What a model that refuses it is told instead."""
    pages: int = 1

    @property
    def encoded(self) -> str:
        return base64.b64encode(self.data).decode()

    @property
    def url(self) -> str:
        return f"data:{self.type};base64,{self.encoded}"

    @property
    def characters(self) -> int:
        return self.pages * _CHARACTERS_A_PAGE


def media_type(head: bytes) -> str:
    """By a file's first bytes, since the APIs refuse a wrongly named type. Empty for any other file."""
    return next((name for name, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), "")


@contextmanager
def _reading_pdf(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a damaged file raises nearly anything
        raise BadInput(f"`{name}` cannot be read as a PDF: {one_line(str(error), 100)}.") from None


def _pages(name: str, data: bytes) -> list["pypdf.PageObject"]:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings would go to the author's terminal
    if len(data) > MAX_PDF_BYTES_FOR_TEXT:
        raise BadInput(f"`{name}` is larger than {MAX_PDF_BYTES_FOR_TEXT >> 20} MiB.")
    with _reading_pdf(name):
        return list(pypdf.PdfReader(io.BytesIO(data)).pages)


def page_count(name: str, data: bytes) -> int:
    return len(_pages(name, data))


_last_pdf: dict[bytes, str] = {}
"""Its text, by its digest. A role reads and searches a long one in many calls, and extracting it takes seconds."""


def pdf_text(name: str, data: bytes, check: Callable[[], None]) -> str:
    digest = sha256(data).digest()
    text = _last_pdf.get(digest) or _extracted(name, data, check)
    _last_pdf.clear()
    _last_pdf[digest] = text
    return text


def _extracted(name: str, data: bytes, check: Callable[[], None]) -> str:
    texts = []
    for page in _pages(name, data):
        check()
        with _reading_pdf(name):
            texts.append(page.extract_text().strip())
    if not any(texts):
        raise BadInput(f"`{name}` holds no text; it may be a scan.", "Ask the author what is in it.")
    return "".join(f"[Page {number}]\n{text}\n" for number, text in enumerate(texts, 1))
