"""The quotes check on one text in every format of transcript: `python -m benchmarks.transcript_formats FILE…`.

Each FILE is Polish prose in UTF-8. Its sentences are dealt to two speakers, cut into short cues and written out as each
program writes them. The same true and altered quotations are then checked against each format.
"""

import argparse
import json
import random
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.quote_errors import Case, refused

SPEAKERS = ("Irena Sowa", "Jan Wrona")
_SENTENCES_OF_A_FILE = 300
_CASES_OF_A_KIND = 100
_TRUE_CASES = 1000


class Cue(NamedTuple):
    second: int
    speaker: str
    text: str

    def at(self, later: float = 0, point: str = ".") -> str:
        seconds, milliseconds = divmod(round((self.second + later) * 1000), 1000)
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{point}{milliseconds:03}"

    def span(self, point: str = ".") -> str:
        return f"{self.at(0, point)} --> {self.at(3, point)}"

    @property
    def clock(self) -> str:
        return self.at()[:8]

    @property
    def number(self) -> int:
        return SPEAKERS.index(self.speaker) + 1

    @property
    def surname_first(self) -> str:
        return ", ".join(reversed(self.speaker.split()))


class Format(NamedTuple):
    suffix: str
    write: Callable[[Sequence[Cue]], str]
    names_speakers: bool = False


def _each(piece: Callable[[Cue], str], head: str = "", foot: str = "") -> Callable[[Sequence[Cue]], str]:
    return lambda cues: head + "".join(map(piece, cues)) + foot


def _each_turn(piece: Callable[[Cue], str], head: str = "", foot: str = "") -> Callable[[Sequence[Cue]], str]:
    def write(cues: Sequence[Cue]) -> str:
        turns = [list(turn) for _, turn in groupby(cues, lambda cue: cue.speaker)]
        return _each(piece, head, foot)([turn[0]._replace(text=" ".join(cue.text for cue in turn)) for turn in turns])

    return write


def _rolling(cues: Sequence[Cue]) -> str:
    """Each line comes word by word, stands alone for 10 ms, and is shown again above the next."""
    parts = ["WEBVTT\nKind: captions\nLanguage: pl\n\n"]
    above = " "
    for cue in cues:
        first, *rest = cue.text.split()
        timed = first + "".join(f"<{cue.at(1)}><c> {word}</c>" for word in rest)
        parts.append(f"{cue.at()} --> {cue.at(2.99)} align:start position:0%\n{above}\n{timed}\n\n")
        parts.append(f"{cue.at(2.99)} --> {cue.at(3)} align:start position:0%\n{cue.text}\n \n\n")
        above = cue.text
    return "".join(parts)


def _rolling_srt(cues: Sequence[Cue]) -> str:
    """Three lines at a time, with no mark on the new one."""
    windows = ["\n".join(cue.text for cue in cues[max(0, n - 2) : n + 1]) for n in range(len(cues))]
    return "".join(f"{n + 1}\n{cue.span(',')}\n{windows[n]}\n\n" for n, cue in enumerate(cues))


def _highlighted(cue: Cue) -> str:
    words = cue.text.split()
    shown = (" ".join([*words[:n], f"<u>{word}</u>", *words[n + 1 :]]) for n, word in enumerate(words))
    return "".join(f"{cue.at(n / 5)} --> {cue.at((n + 1) / 5)}\n{text}\n\n" for n, text in enumerate(shown))


def _json(cues: Sequence[Cue]) -> str:
    segments = [{"id": n, "start": cue.second + 0.0, "text": f" {cue.text}"} for n, cue in enumerate(cues)]
    return json.dumps({"text": " ".join(cue.text for cue in cues), "segments": segments, "language": "pl"})


def _whisperx_json(cues: Sequence[Cue]) -> str:
    return json.dumps(
        {"segments": [{"start": cue.second, "text": cue.text, "speaker": f"SPEAKER_0{cue.number}"} for cue in cues]}
    )


def _chat_export(cues: Sequence[Cue]) -> str:
    day = "2026-03-01T14:05:00Z"
    messages = [
        {"sender": ("human", "assistant")[number - 1], "created_at": day, "text": "\n".join(cue.text for cue in turn)}
        for number, turn in groupby(cues, lambda cue: cue.number)
    ]
    return json.dumps([{"name": "Rozmowa", "created_at": day, "chat_messages": messages}])


_VTT = "WEBVTT\n\n"
FORMATS = {
    "Whisper txt": Format("txt", _each(lambda c: f"{c.text}\n")),
    "Whisper srt": Format("srt", _each(lambda c: f"{c.second // 3 + 1}\n{c.span(',')}\n{c.text}\n\n")),
    "Whisper vtt": Format("vtt", _each(lambda c: f"{c.span()}\n{c.text}\n\n", _VTT)),
    "Whisper vtt, words underlined": Format("vtt", _each(_highlighted, _VTT)),
    "Whisper tsv": Format(
        "tsv", _each(lambda c: f"{c.second * 1000}\t{c.second * 1000 + 3000}\t{c.text}\n", "start\tend\ttext\n")
    ),
    "Whisper json": Format("json", _json),
    "WhisperX txt": Format("txt", _each(lambda c: f"[SPEAKER_0{c.number}]: {c.text}\n")),
    "WhisperX srt": Format("srt", _each(lambda c: f"1\n{c.span(',')}\n[SPEAKER_0{c.number}]: {c.text}\n\n")),
    "WhisperX json": Format("json", _whisperx_json),
    "Claude's conversations.json": Format("json", _chat_export),
    "Rolling captions, vtt": Format("vtt", _rolling),
    "Rolling captions, srt": Format("srt", _rolling_srt),
    "Zoom vtt": Format(
        "vtt", _each(lambda c: f"1\n{c.span()}\n{c.speaker.lower()} (ona/on): {c.text}\n\n", _VTT), True
    ),
    "Zoom txt": Format("txt", _each(lambda c: f"[{c.speaker}] {c.clock}\n{c.text}\n\n"), True),
    "Teams vtt": Format(
        "vtt", _each(lambda c: f"a-7/{c.second}-0\n{c.span()}\n<v {c.surname_first}>{c.text}</v>\n\n", _VTT), True
    ),
    "Teams text": Format(
        "txt", _each_turn(lambda c: f"{c.surname_first}   {c.clock}\n{c.text}\n\n", "Narada\n\n"), True
    ),
    "Teams text, older": Format(
        "txt", _each(lambda c: f"0:{c.second // 60 % 60}:{c.second % 60}.0 --> 1:0:0.0\n{c.speaker}\n{c.text}\n"), True
    ),
    "Meet": Format(
        "md", _each_turn(lambda c: f"### {c.clock}\n\n**{c.speaker}:** {c.text}  \n\n", "# Narada\n\n"), True
    ),
    "Otter": Format(
        "txt",
        _each_turn(lambda c: f"{c.speaker}  {c.clock}  \n{c.text}\n\n", foot="Transcribed by https://otter.ai\n"),
        True,
    ),
    "Recorder, time first": Format("txt", _each_turn(lambda c: f"{c.clock} Mówca {c.number}\n{c.text}\n\n")),
    "Recorder, name above": Format("txt", _each_turn(lambda c: f"{c.speaker}\n{c.clock}\n{c.text}\n\n"), True),
    "Recorder, csv": Format(
        "csv", _each(lambda c: f'{c.speaker};{c.clock};"{c.text}"\n', "Mówca;Początek;Tekst\n"), True
    ),
}


def _sentences(text: str) -> list[str]:
    """From the middle of the text. Those with quotation marks, brackets or an ellipsis need rules of their own."""
    found = re.split(r"(?<=[^\W\d]{3}[.!?]) (?=[A-ZŁŚŻ—–])", " ".join(text.split()))
    plain = [sentence for sentence in found if not re.search(r"[\"„“”«»‚’\[\]()…<>*_]|\.\.", sentence)]
    return plain[len(plain) // 2 :][:_SENTENCES_OF_A_FILE]


def _cases(sentence: str, cuts: Sequence[Cue], chance: random.Random) -> Iterator[Case]:
    speaker = cuts[0].speaker
    words = sentence.split()
    n = chance.choice([n for n in range(2, len(words) - 2) if words[n].isalpha()] or [0])
    if not n:
        return

    def quote(said: Sequence[str], name: str = speaker) -> str:
        return f"{name} mówi: „{' '.join(said)}”"

    yield Case("true", quote(words))
    yield Case("altered: a word changed", quote([*words[:n], f"prze{words[n]}", *words[n + 1 :]]))
    yield Case("altered: a word dropped", quote([*words[:n], *words[n + 1 :]]))
    yield Case("altered: a word doubled", quote([*words[: n + 1], *words[n:]]))
    yield Case("altered: a cue repeated", quote([cuts[0].text, cuts[0].text]))
    yield Case("another speaker's", quote(words, SPEAKERS[2 - cuts[0].number]))


def generated(texts: Sequence[str]) -> tuple[list[Cue], list[Case]]:
    chance = random.Random(1)
    cues: list[Cue] = []
    by_kind: dict[str, list[Case]] = {}
    speaker = 0
    for sentence in (sentence for text in texts for sentence in _sentences(text)):
        if chance.random() < 0.3:
            speaker = 1 - speaker
        words = sentence.split()
        size = chance.randint(4, 8)
        pieces = [" ".join(words[start : start + size]) for start in range(0, len(words), size)]
        if chance.random() < 0.05:  # a repetition that was spoken
            pieces.insert(0, pieces[0])
        cuts = [Cue(3 * n, SPEAKERS[speaker], piece) for n, piece in enumerate(pieces, len(cues))]
        cues += cuts
        if 8 <= len(words) <= 40:
            for case in _cases(" ".join(pieces), cuts, chance):
                if case.kind != "altered: a cue repeated" or pieces[:1] != pieces[1:2]:
                    by_kind.setdefault(case.kind, []).append(case)
    cases = []
    for kind, found in by_kind.items():
        cases += chance.sample(found, min(len(found), _TRUE_CASES if kind == "true" else _CASES_OF_A_KIND))
    return cues, cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--python", default=sys.executable, help="the Python whose covey is measured")
    options = parser.parse_args()
    cues, cases = generated([file.read_text(encoding="utf-8") for file in options.files])
    print(dict(Counter(case.kind for case in cases)))
    print("| Format | True, refused | Altered, passed | Another speaker's, passed |\n|---|---|---|---|")
    for name, form in FORMATS.items():
        with TemporaryDirectory() as folder:
            Path(folder, f"a.{form.suffix}").write_text(form.write(cues), encoding="utf-8")
            findings = refused(options.python, "\n\n".join(case.text for case in cases), Path(folder))
        wrong: Counter[str] = Counter()
        for n, case in enumerate(cases):
            is_counted = form.names_speakers or case.kind != "another speaker's"
            if is_counted and (2 * n + 1 in findings) == (case.kind == "true"):
                wrong[case.kind.partition(":")[0]] += 1
                print(name, case, findings.get(2 * n + 1), file=sys.stderr)
        misattributed = wrong["another speaker's"] if form.names_speakers else "no names"
        print(f"| {name} | {wrong['true']} | {wrong['altered']} | {misattributed} |", flush=True)


if __name__ == "__main__":
    main()
