"""A small book, and reading what was built from it."""

import os
import re
import struct
import zlib
from zipfile import ZipFile

from pypdf import PdfReader

PROSE = (
    "Najprawdopodobniej nikt w miasteczku nie przypuszczał, że przewoźniczka zapamiętała wszystkich pasażerów, "
    "a z czasem również ich nieprawdopodobne opowieści o powodzi i o pierwszym moście. "
)


def install_typesetters(tools):
    folder = tools / "typesetting" / "bin"
    assert (folder / "pandoc").exists(), f"Run .ci/tools/typesetting.sh {tools}"
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"


def png(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    rows = zlib.compress((b"\0" + b"\xaa" * width) * height)
    return b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


BOOK = {
    "rozdzialy/1.md": (
        f'# Prom\n\nMarta mówiła: "Rzeka *nie czeka*".[^1] {PROSE}\n\n- Płyniemy? - zapytał.\n- Płyniemy.\n\n'
        f"{PROSE}\n\n***\n\n{PROSE}\n\n> {PROSE}\n\n1974. Wtedy otwarto most.\n\n"
        "![Prom o świcie](../obrazy/prom%20rano.png)\n\n" + f"{PROSE * 3}\n" * 10 + "\n[^1]: Nagranie pierwsze.\n"
    ),
    "rozdzialy/2.md": (
        f"## Powódź\n\n{PROSE}[^1]\n\n### Noc\n\nPłynie woda\npo kamieniach\n\n"
        "| Rok | Stan |\n|---|---|\n| 1997 | 7 m |\n\n"
        "Zob. [archiwum](https://example.org/a?b=1) i [kanon](../kanon/fakty.md).\n\n[^1]: Nagranie drugie.\n"
    ),
    "rozdzialy/10.md": f"# Most\n\n{PROSE}\n\n![](obrazy/wieza.png)\n",
    "rozdzialy/warianty/2.md": "# Odrzucony\n\nInna wersja.\n",
    "rozdzialy/en/1.md": '# The Ferry\n\nMarta said: "The river doesn\'t wait."\n',
    "paratekst/dedykacja.md": "Mojej matce\n",
    "paratekst/wstep.md": f"# Wstęp\n\n{PROSE}\n",
    "paratekst/o-autorce.md": "# O autorce\n\nMieszka nad rzeką.\n",
    "paratekst/blurb.md": "# Blurb\n\nKup koniecznie.\n",
    "obrazy/prom rano.png": png(1200, 600),
    "obrazy/wieza.png": png(300, 2000),
}


def pdf_pages(path):
    return [" ".join(page.extract_text().split()) for page in PdfReader(path).pages]


def archived(path, name=""):
    """The files of an EPUB or a Word file whose names match, joined."""
    with ZipFile(path) as archive:
        return "".join(
            archive.read(file).decode(errors="replace") for file in archive.namelist() if re.search(name, file)
        )
