"""The texts that are marked for translation.

`python -m tests.support.catalogues pl FILE…` prints those that the Polish catalogues lack, as `.po` entries.
"""

import sys
from pathlib import Path

from babel.messages import Catalog, extract, pofile

from covey.translation import LOCALES, STORED

PACKAGE = LOCALES.parent
_KEYWORDS = extract.DEFAULT_KEYWORDS | {"later": None}
_JINJA = {"trimmed": "true", "newstyle_gettext": "true", "silent": "false"}


def marked(paths=None):
    found = Catalog()
    for path in paths or sorted([*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.html")]):
        if path.suffix == ".html" or b"covey.translation import" in path.read_bytes():
            method, options = ("jinja2", _JINJA) if path.suffix == ".html" else ("python", {})
            for _, text, _, context in extract.extract_from_file(method, path, _KEYWORDS, options=options):
                found.add(text, context=context)
            if method == "python":
                for _, text, _, _ in extract.extract_from_file(method, path, {"stored": None}):
                    found.add(text, context=STORED)
    return found


def translated(code):
    """Each entry of a language, with the name of its file."""
    for path in sorted((LOCALES / code).glob("*.po")):
        with path.open("rb") as file:
            yield from ((message, path.name) for message in pofile.read_po(file, locale=code) if message.id)


def missing(code, paths=None):
    known = {(message.context, message.id) for message, _ in translated(code)}
    return [message for message in marked(paths) if message.id and (message.context, message.id) not in known]


if __name__ == "__main__":
    lacking = Catalog(locale=sys.argv[1])
    for message in missing(sys.argv[1], [Path(name) for name in sys.argv[2:]]):
        lacking.add(message.id, context=message.context)
    pofile.write_po(sys.stdout.buffer, lacking, width=120, omit_header=True)
