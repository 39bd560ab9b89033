"""The turns whose tokens are counted: a Polish book's files, and a model that asks only for what it lacks."""

import random
import re

from benchmarks.token_counting import compact, pieces
from tests.support.model_server import Request, call, together
from tests.support.model_wire import Answer

_WHO = "matka|ojciec|sąsiadka|stary młynarz|moja siostra|ksiądz proboszcz|kierownik szkoły|każdy z nas|wujek Staszek"
_DOES = "pamięta|wspomina|opisuje|omija z daleka|ogląda|odwiedza|pokazuje dzieciom|chce sprzedać|próbuje naprawić"
_WHAT = "dom nad rzeką|pole za lasem|tamten sklep|stodołę dziadka|drogę do miasta|starą kuźnię|nasz ogród|dworzec"
_WHEN = "co roku na wiosnę|od samego rana|po żniwach|w każdą niedzielę|kiedy robi się ciemno|jeszcze dzisiaj|zimą"
_WHY = "bo tak trzeba|choć nikt o to nie prosi|i nic nie mówi|a potem długo milczy|jak za dawnych lat|ale bez żalu"

TRANSCRIPT = "zapisy/anna.vtt"
CHAPTER = "rozdzialy/03.md"
CANON = "kanon/decyzje.md"
REPORT = "raporty/krytyk/03.md"
PASSAGES = {
    "powódź": "wtedy przyszła powódź i zabrała most",
    "wesele": "wesele trwało całe trzy dni",
    "Ameryki": "brat wyjechał do Ameryki na zawsze",
}
EDITS = [f"{word} milczy tego wieczoru." for word in ("Zofia", "Henryk", "Jadwiga", "Tadeusz", "Halina", "Bogdan")]
FINDINGS = "Needs another pass.\n" + "".join(
    f"{n}. Akapit {n * 15}: scena urywa się za wcześnie, a czytelnik nie wie, kto jest w izbie. Dopisz jedno zdanie.\n"
    for n in range(1, 7)
)
DECISIONS = "# Decyzje autora\n\n" + "".join(
    f"- Rozdział {n} zostaje w czasie teraźniejszym, a nazwiska sąsiadów są zmienione.\n" for n in range(1, 13)
)


def _sentence(rng: random.Random) -> str:
    who, does, what, when, why = (rng.choice(part.split("|")) for part in (_WHO, _DOES, _WHAT, _WHEN, _WHY))
    return f"{who[0].upper()}{who[1:]} {does} {what} {when}, {why}."


def transcript() -> str:
    """Two hours at 135 words a minute, in cues of four seconds."""
    rng = random.Random(1)
    words = " ".join(_sentence(rng) for _ in range(1600)).split()
    said = [" ".join(words[9 * n : 9 * n + 9]) for n in range(1800)]
    for place, passage in zip((300, 900, 1500), PASSAGES.values(), strict=True):
        said[place] = passage

    def time(cue: int) -> str:
        return f"{cue // 900:02}:{cue // 15 % 60:02}:{cue % 15 * 4:02}.000"

    speakers = ["Marek" if n % 40 == 39 else "Anna" for n in range(len(said))]
    return "WEBVTT\n\n" + "".join(
        f"{time(n)} --> {time(n + 1)}\n<v {speakers[n]}>{text}\n\n" for n, text in enumerate(said)
    )


def chapter(*, edited: bool) -> str:
    """5,000 words. An edit replaces one sentence, in each of six paragraphs."""
    rng = random.Random(2)
    paragraphs: list[list[str]] = []
    while sum(len(sentence.split()) for paragraph in paragraphs for sentence in paragraph) < 5000:
        paragraphs.append([_sentence(rng) for _ in range(6)])
    if edited:
        for number, edit in enumerate(EDITS):
            paragraphs[5 + number * 11][2] = edit
    return "# Rozdział 3\n\n" + "".join(" ".join(paragraph) + "\n\n" for paragraph in paragraphs)


def _takes(request: Request, tool: str, argument: str) -> bool:
    return any(t["name"] == tool and argument in t["input_schema"]["properties"] for t in request.body["tools"])


def _seen(request: Request) -> str:
    return "\n".join(piece.text for piece in pieces(request.body))


def find_passages(request: Request) -> Answer:
    """Search, read the minute or so around each hit, and report."""
    step = len(request.body["messages"]) // 2
    if step == 0:
        return together(*(call("search_files", text=word, path="zapisy") for word in PASSAGES))
    hits = [int(line) for line in re.findall(rf"{TRANSCRIPT}:(\d+):", _seen(request))]
    if step == 1:
        assert len(hits) == len(PASSAGES)
        ranges = [{"line": hit - 24, "last": hit + 24} for hit in hits]
        if not _takes(request, "read_file", "last"):
            ranges = [{"line": hit - 24} for hit in hits]
        return together(*(call("read_file", path=TRANSCRIPT, **where) for where in ranges))
    assert all(passage in compact(request.body["messages"][-1]) for passage in PASSAGES.values())
    return call("done", summary="\n".join(["Found all three.", *PASSAGES.values()]))


def review(request: Request, *, second: bool) -> Answer:
    """Read what the request lacks of the decisions, the text to judge and the earlier findings. Then report."""
    seen = _seen(request)
    needed = {CANON: DECISIONS.splitlines()[2:]}
    if second:
        needed |= {CHAPTER: [edit.split()[0] for edit in EDITS], REPORT: FINDINGS.splitlines()[1:]}
    else:
        needed[CHAPTER] = chapter(edited=False).split("\n\n")
    lacking = [path for path, texts in needed.items() if not all(text in seen for text in texts)]
    if lacking:
        assert len(request.body["messages"]) == 1, f"reading did not give all of {lacking}"
        return together(*(call("read_file", path=path) for path in lacking))
    verdict = {"accept": True} if second else {"send_back": True}
    if not _takes(request, "done", "accept"):
        verdict = {"end_chain": True} if second else {"next": "writer"}
    report = "Ready. All six points are settled.\n" if second else FINDINGS
    summary = f"{report.splitlines()[0]} See {REPORT}."
    return together(call("write_file", path=REPORT, content=report), call("done", summary=summary, **verdict))
