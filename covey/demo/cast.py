"""The demo's command roles: `python -m covey.demo.cast ROLE` in a work tree, with the brief on standard input.

Each prints one line, which becomes its summary.
"""

import html
import re
import subprocess
import sys
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path

CANON = Path("kanon/fakty.md")
PASSAGES = Path("raporty/sufler.md")
CHAPTER = Path("rozdzialy/01.md")
FACTS = Path("raporty/kontroler.md")
BOOK = Path("sklad/book.html")

_STYLE = "body{max-width:32em;margin:4em auto;padding:0 1em;font:1.2em/1.6 Georgia,serif}h1{font-weight:400}"


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")


def _quoted(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall("“(.+?)”", text)))


def _order(brief: str) -> str:
    return brief.partition("## Order")[2].partition("\n## ")[0]


def _said() -> list[str]:
    return re.findall(r"(?m)^> (.+)", _read(PASSAGES))


def record(brief: str) -> str:
    facts = _quoted(_order(brief))
    _write(CANON, _read(CANON) + "".join(f"- {fact}\n" for fact in facts))
    return f"Recorded in the canon: {' '.join(facts)}"


def find(brief: str) -> str:
    subjects = _quoted(_order(brief))
    found = [
        f"{path}:{number}, {spoken[1]}:\n\n> {spoken[2]}\n"
        for path in sorted(Path("zapisy").glob("*.md"))
        for number, line in enumerate(_read(path).splitlines(), 1)
        if (spoken := re.match(r"\[[\d:]+\] (?!Interviewer)(\w+): (.+)", line))
        and any(subject in spoken[2] for subject in subjects)
    ]
    _write(PASSAGES, "\n".join(found))
    return f"Found {len(found)} passages on the {' and the '.join(subjects)}"


def write(brief: str) -> str:
    facts = re.findall(r"(?m)^- (.+)", _read(CANON))
    first, *_, last = _said()
    paragraphs = [
        *(f"“{line}” So says Marta." for line in _quoted(_order(brief))),
        f"{' '.join(facts[:-1])} “{first}”",
        f"{facts[-1]} “{last}”",
    ]
    inbox = subprocess.run(["covey", "inbox"], capture_output=True, encoding="utf-8", check=True).stdout
    titles = _quoted(inbox)
    title = titles[0] if titles else "Chapter 1"
    _write(CHAPTER, "\n\n".join([f"# {title}", *paragraphs]) + "\n")
    refused = re.findall("not in the transcripts: .(.+).\n", brief.partition("## Attention")[2])
    if refused:
        return _repair(refused)
    return f"Wrote “{title}”"


def _repair(refused: list[str]) -> str:
    sentences = [sentence for passage in _said() for sentence in re.split(r"(?<=\.) ", passage)]
    text = _read(CHAPTER)
    for wrong in refused:
        text = text.replace(wrong.rstrip("."), get_close_matches(wrong, sentences, 1, 0)[0].rstrip("."))
    _write(CHAPTER, text)
    return f"Wrote “{text.splitlines()[0].removeprefix('# ')}”, with Marta's own words restored"


def control(brief: str) -> str:
    prose = re.sub("“.+?”|^#.*", "", _read(CHAPTER))
    claims = dict.fromkeys(re.findall(r"\b\d{4}\b|(?<=[\w,] )[A-Z]\w+", prose))
    canon = set(re.findall(r"\w+", _read(CANON)))
    unknown = [claim for claim in claims if claim not in canon]
    if unknown:
        sys.exit(f"Not in the canon: {', '.join(unknown)}")
    _write(FACTS, "".join(f"- {claim}: in {CANON}\n" for claim in claims))
    return f"All {len(claims)} names and years are in the canon"


def typeset(brief: str) -> str:
    heading, *paragraphs = html.escape(_read(CHAPTER).replace("'", "’")).strip().split("\n\n")
    title = heading.removeprefix("# ")
    body = "".join(f"<p>{paragraph}</p>\n" for paragraph in paragraphs)
    head = f'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<title>{title}</title>\n'
    _write(BOOK, f"{head}<style>{_STYLE}</style>\n<h1>{title}</h1>\n{body}</html>\n")
    return f"Set {len(paragraphs)} paragraphs in {BOOK}"


ROLES: dict[str, Callable[[str], str]] = {
    "redaktor": record,
    "sufler": find,
    "piszacy": write,
    "kontroler": control,
    "sklad": typeset,
}

if __name__ == "__main__":
    print(ROLES[sys.argv[1]](sys.stdin.read()))
