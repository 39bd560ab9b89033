"""How often the quotes check errs on real text: `python -m benchmarks.quote_errors FOLDER [--python PYTHON]`.

FOLDER holds any of `pl`, `en` and `de`, and each of those any of these folders of UTF-8 text files:

    transcripts/   `Speaker: words`, a paragraph a line. True and false quotations are generated from them.
    prose/         Novels. They are checked against no transcripts, so each refusal is something taken for a quotation.
    essays/        Texts that quote the transcripts in cited/.
"""

import argparse
import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

CASES_OF_A_KIND = 200


class Style(NamedTuple):
    """How a language quotes. The words are listed here, apart from the check's own."""

    marks: tuple[str, ...]
    """The last pair is single."""
    frames: tuple[str, ...]
    tag: str
    filler: str
    qualifiers: str


STYLES = {
    "pl": Style(
        ("„{}”", "«{}»", "‚{}’"),
        ("{name} mówi: {quote}.", "{quote} – wspomina {name}.", "Po chwili {name} cicho dodaje: {quote}."),
        " – mówi {name} – ",
        "wtedy",
        "nie nigdy nikt nic żaden żadnego prawie tylko ledwie chyba podobno jeśli jeżeli gdyby",
    ),
    "en": Style(
        ("“{}”", '"{}"', "‘{}’"),
        ("{name} said: {quote}.", "{quote}, recalls {name}.", "According to {name}, {quote}."),
        ", {name} said, ",
        "then",
        "not no never nobody nothing didn't don't wasn't couldn't almost only hardly probably if unless",
    ),
    "de": Style(
        ("„{}“", "»{}«", "›{}‹"),
        ("{name} sagte: {quote}.", "{quote}, erzählt {name}.", "Später erklärte {name}: {quote}."),
        ", sagte {name}, ",
        "damals",
        "nicht nie nichts niemand kein keine keinen fast nur kaum vielleicht wenn",
    ),
}


class Case(NamedTuple):
    kind: str
    text: str


def refused(python: str, chapter: str, transcripts: Path) -> dict[int, list[str]]:
    """The findings for each line of the chapter that has some."""
    with TemporaryDirectory() as root:
        if transcripts.is_dir():
            shutil.copytree(transcripts, Path(root, "zapisy"))
        Path(root, "rozdzialy").mkdir()
        Path(root, "rozdzialy/01.md").write_text(chapter, encoding="utf-8")
        command = [python, "-I", "-X", "utf8", "-m", "covey.checks.quotes", "rozdzialy/01.md"]
        run = subprocess.run(command, cwd=root, capture_output=True, encoding="utf-8", check=False)
    if run.stderr:
        raise RuntimeError(run.stderr)
    findings: dict[int, list[str]] = {}
    for line, why in re.findall(r"(?m)^rozdzialy/01\.md:(\d+): (.*)", run.stdout):
        findings.setdefault(int(line), []).append(why)
    return findings


def _texts(folder: Path) -> dict[str, str]:
    return {path.name: path.read_text(encoding="utf-8") for path in sorted(folder.glob("*"))}


def _cases(style: Style, name: str, other: str, sentences: list[str], chance: random.Random) -> Iterator[Case]:
    """Quotations of the first of the sentences, which `name` said."""

    def quote(said: str, speaker: str = name, marks: str = "") -> str:
        marked = (marks or chance.choice(style.marks[:-1])).format(said.rstrip(".,"))
        return chance.choice(style.frames).format(name=speaker, quote=marked)

    def split(first: list[str], second: list[str]) -> str:
        halves = (style.marks[0].format(" ".join(half).rstrip(",")) for half in (first, second))
        return style.tag.format(name=name).join(halves)

    sentence = sentences[0]
    said = sentences[0].split()
    middle = len(said) // 2
    yield Case("true: a sentence", quote(sentence))
    yield Case("true: in single marks", quote(sentence, marks=style.marks[-1]))
    yield Case("true: split by a tag", split(said[:middle], said[middle:]))
    if len(sentences) > 2:
        yield Case("true: a sentence cut out", quote(f"{sentence} […] {sentences[2]}"))
    clauses = [clause for clause in sentence.split(", ") if len(clause.split()) >= 4]
    if clauses and ", " in sentence:
        yield Case("unlabelled: one clause of a sentence", quote(chance.choice(clauses)))
    yield Case("false: another speaker's", quote(sentence, other))
    yield Case("false: invented, in single marks", quote(" ".join(said[::-1]), marks=style.marks[-1]))
    added = f"[{chance.choice(style.qualifiers.split())}]"
    yield Case("false: added in brackets", quote(" ".join([*said[:middle], added, *said[middle:]])))
    for n, word in enumerate(said):
        if word.lower().replace("’", "'").rstrip(".") in style.qualifiers.split():
            head = said[:n]
            tail = said[n + 1 :]
            inside = n > 0 and head[-1][-1].isalpha()
            if len(tail) >= 4:
                yield Case("false: starts after the word", quote(" ".join(tail)))
            if len(head) >= 4 and inside:
                yield Case("false: ends before the word", quote(" ".join(head)))
            if head and tail:
                yield Case("false: the word cut", quote(" ".join([*head, "[…]", *tail])))
                yield Case("false: the word replaced", quote(" ".join([*head, f"[{style.filler}]", *tail])))
                yield Case("false: the word lost at a tag", split(head, tail))


def generated(style: Style, folder: Path) -> list[Case]:
    chance = random.Random(1)
    by_kind: dict[str, list[Case]] = {}
    for text in _texts(folder).values():
        turns = re.findall(r"(?m)^([A-ZŁŚŻ]\w+): (.+)", text)
        names = [name for name, count in Counter(name for name, _ in turns).items() if count >= 5]
        for name, speech in turns:
            sentences = re.split(r"(?<=[^\W\d]{3}[.!?]) (?=[A-ZŁŚŻ])", speech)
            if name not in names or len(names) < 2 or re.search(r'["„“”«»\[\]()]', speech):
                continue
            other = chance.choice([other for other in names if other != name])
            for n, sentence in enumerate(sentences):
                if 6 <= len(sentence.split()) <= 40:
                    for case in _cases(style, name, other, sentences[n:], chance):
                        by_kind.setdefault(case.kind, []).append(case)
    return [
        case for _, cases in sorted(by_kind.items()) for case in chance.sample(cases, min(len(cases), CASES_OF_A_KIND))
    ]


def measure(python: str, folder: Path) -> Iterator[tuple[Case, list[str]]]:
    """Each paragraph in one language's folder, and why it was refused, if it was."""
    essays = "\n".join(_texts(folder / "essays").values()).split("\n")
    sets = [
        (generated(STYLES[folder.name], folder / "transcripts"), "transcripts"),
        ([Case("essays", line) for line in essays if line], "cited"),
        ([Case("essays, against no transcripts", line) for line in essays if line], "none"),
    ]
    for name, text in _texts(folder / "prose").items():
        sets.append(([Case(f"prose: {name}", line) for line in text.split("\n") if line], "none"))
    for cases, transcripts in sets:
        findings = refused(python, "\n\n".join(case.text for case in cases), folder / transcripts)
        yield from ((case, findings.get(2 * n + 1, [])) for n, case in enumerate(cases))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", default=sys.executable, help="the Python whose covey is measured")
    parser.add_argument("--log", type=Path, help="write each paragraph and its finding here, to compare or label")
    options = parser.parse_args()
    folders = [options.folder / language for language in STYLES if (options.folder / language).is_dir()]
    if not folders:
        parser.error(f"{options.folder} holds none of {', '.join(STYLES)}")
    log = []
    print("| Language | Kind | Paragraphs | Refused | Findings |\n|---|---|---|---|---|")
    for folder in folders:
        results = list(measure(options.python, folder))
        refusals = Counter(case.kind for case, why in results if why)
        findings = Counter(case.kind for case, why in results for _ in why)
        for kind, count in Counter(case.kind for case, _ in results).items():
            print(f"| {folder.name} | {kind} | {count} | {refusals[kind]} | {findings[kind]} |")
        log += [f"{folder.name}\t{case.kind}\t{' || '.join(why)}\t{case.text}\n" for case, why in results]
    if options.log:
        options.log.write_text("".join(log), encoding="utf-8")


if __name__ == "__main__":
    main()
