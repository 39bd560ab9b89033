import unicodedata

import pytest

from benchmarks.quotes import measure
from covey.checks.quotes import check

INTERVIEW = """\
# Rozmowa z Martą, 3 maja

**Autor:** Pamięta pani tamtą zimę?

**Marta:** Pamiętam. Ojciec nie wrócił na noc, a matka siedziała przy oknie
do samego rana [płacze] i paliła jednego za drugim. Sąsiad zajrzał o świcie.
Powiedział: idźcie stąd, póki można. Mieliśmy wtedy biało-czerwoną flagę na strychu, nie?
Leżała tam w latach 1939-1945. Mówili na niego "stary lis" i mieli rację.

**Autor:** Bała się pani?

**Marta:** Nigdy w życiu.
"""
ENGLISH = "Joan: I can't say we were happy there. We never really wanted the farm, you know... it was his idea.\n"
SOURCES = {"zapisy/marta.md": INTERVIEW, "zapisy/joan.txt": ENGLISH, "zapisy/tape.mp3": b"ID3\0\xff"}


@pytest.fixture
def findings(job):
    return lambda text, sources=SOURCES, **options: list(check(job(sources, text, **options)))


FAITHFUL = [
    "Ojciec nie wrócił na noc",
    "ojciec nie wrócił na noc – a matka\nsiedziała przy\xa0oknie do samego rana i *paliła*",
    "Ojciec nie wrócił na noc […] Sąsiad zajrzał o świcie",
    "(...) matka siedziała przy oknie \\[...\\] i paliła jednego za drugim…",
    "[M]atka [Marty] siedziała przy oknie[^1]",
    "o świcie. Powiedział: idźcie stąd",
    "flagę na strychu […] Leżała tam w latach 1939–1945",
    "Mówili na niego ‚stary lis’ i mieli rację",
    unicodedata.normalize("NFD", "Sąsiad zaj\xadrzał o świcie"),
    "I can’t say we were happy there",
    "Ojciec nie wrócił na noc – wspomina Marta po latach – a matka siedziała",
    "We never really wanted the farm — Joan said — you know",
    "Leżała tam, yyy, w latach",
    "We never really wanted [that place], you know… it was his idea",
]
UNFAITHFUL = [
    "Ojciec wrócił na noc",
    "Wrócił na noc, a matka siedziała",
    "[…] really wanted the farm",
    "Ojciec – mówi Marta – wrócił na noc",
    "Ojciec nie wrócił na noc – pijany jak zwykle – a matka siedziała",
    "matka nie siedziała przy oknie",
    "matka [nie] siedziała przy oknie",
    "Ojciec […] wrócił na noc",
    "Ojciec [jednak] wrócił na noc",
    "matka siedziała przy stole",
    "matka siedziala przy oknie",
    "Sąsiad zajrzał o świcie […] matka siedziała przy oknie",
    "Ojciec […] matka […] Sąsiad […] lis",
    "matka siedziała przy oknie [i przeklinała dzień w którym go poznała]",
    "we were happy there […] Ojciec nie wrócił",
    "Bała się pani? Nigdy w życiu",
    "jciec nie wrócił na no",
    "I can say we were happy there",
    "We […] wanted the farm",
]
MARKS = [
    "Mówiła: „{}”.",
    "«{}» — mówiła.",
    'She said, "{}."',
    "“{}”",
    '„{}"',
    "»{}«",
    ",,{}”",
    "> {}\n> — Z rozmowy, 3 maja",
]


@pytest.mark.parametrize("marks", MARKS)
def test_faithful_quotations_pass_and_each_other_is_named(findings, marks):
    assert findings("\n\n".join(map(marks.format, FAITHFUL))) == []
    lines = findings("\n\n".join(map(marks.format, UNFAITHFUL)))
    step = marks.count("\n") + 2
    refused = [UNFAITHFUL[int(line.split(":")[1]) // step] for line in lines if line.startswith("rozdzialy/")]
    assert refused == UNFAITHFUL


def test_a_miss_shows_the_closest_passage(findings):
    assert findings("Wstęp.\n\nWspomina: „Sąsiad zapukał o świcie”.")[:2] == [
        "rozdzialy/01.md:3: not in the transcripts: „Sąsiad zapukał o świcie”",
        "  closest, zapisy/marta.md:6: Sąsiad zajrzał o świcie.",
    ]


@pytest.mark.parametrize(
    ("name", "transcript", "line"),
    [
        ("a.srt", "1\n00:00:01,000 --> 00:00:03,000\nMARTA: Szliśmy całą\n\n"
                  "2\n00:00:03,000 --> 00:00:05,000\nMARTA: <i>noc</i> przez las.\n", 3),
        ("a.vtt", "WEBVTT\n\nc-1\n00:01.000 --> 00:03.000 align:start\n<v Marta>Szliśmy całą\n\n"
                  "c-2\n00:03.000 --> 00:05.000\n<v Marta>noc<00:04.000> przez las.", 5),
        ("a.txt", "[00:00:01] Marta Nowak: Szliśmy całą\n[00:00:03] Marta Nowak: noc (pauza) przez [00:04] las.", 1),
        ("a.txt", "Speaker 1  0:01\nSzliśmy całą\n\nSpeaker 1  0:03\nnoc przez las.", 2),
        ("a.txt", "[00:00.000 --> 00:03.000]  Szliśmy całą\n[00:03.000 --> 00:05.000]  noc przez las.", 1),
        ("a.txt", "0:01\nSzliśmy całą\n0:03\nnoc przez las.", 2),
        ("a.md", "- **SPEAKER_00** (00:01): Szliśmy całą\n- **SPEAKER_00** (00:03): noc przez las.", 1),
    ],
)  # fmt: skip
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_timestamps_and_labels_are_not_speech(findings, name, transcript, line, ending):
    sources = {f"zapisy/{name}": "\ufeff" + unicodedata.normalize("NFD", transcript).replace("\n", ending)}
    assert findings("„Szliśmy całą noc przez las”", sources) == []
    assert f"{name}:{line}: Szliśmy całą noc przez las." in findings("„Szliśmy całą noc przez pole”", sources)[1]


def test_dialogue_scare_quotes_and_markup_are_not_quotations(findings):
    chapter = """\
---
title: "Rozdział pierwszy, w którym pada"
---
— Nie pójdę tam za nic w świecie — powiedziała. Jej „narzeczony” czytał „Noce i dnie” przy rurze 3" na
wodę i rurze 5" na gaz. ![Dom](dom.jpg "Dom rodzinny od strony sadu") <img alt="Dom rodzinny od strony drogi">

<!-- "to trzeba jeszcze raz sprawdzić" -->
```
print("this is only some code")
```
"""
    assert findings(chapter) == []


@pytest.mark.parametrize(
    "text",
    [
        "„Ojciec nie wrócił na noc.\n\nA potem wszystko się spaliło”.",
        "„A potem wszystko się spaliło, i tyle.\n\nDalszy ciąg.",
        "“I can't say we were happy there.\n\n“Then it all burnt down.”",
        "Zero\0 w tekście. „A potem wszystko się spaliło”",
        "> **Marta:** matka siedziała przy oknie\n\n> **Marta:** matka siedziała przy stole",
        "„Mówili na niego «stary lis» i nie mieli racji”",
    ],
)
def test_long_nested_and_unclosed_quotations_are_checked(findings, text):
    assert len([line for line in findings(text) if line.startswith("rozdzialy/")]) == 1


@pytest.mark.parametrize("path", ["raporty/a.md", "en/01.md", "rozdzialy/en/01.md", "rozdzialy/01.en.md"])
def test_reports_and_translations_are_left_alone(findings, path):
    assert findings('"Father did not come home that night"', path=path) == []


def test_the_author_says_what_counts(findings):
    text = '"Come in and sit down," she said. «Litwo, ojczyzno moja, ty jesteś» «Całkiem zmyślone»'
    lines = findings(text, settings="quotes: {marks: [«»], min_words: 2, allow: ['Litwo! Ojczyzno moja! ty jesteś']}")
    assert [line for line in lines if line.startswith("rozdzialy/")] == [
        "rozdzialy/01.md:1: not in the transcripts: „Całkiem zmyślone”"
    ]


def test_an_old_miss_does_not_fail_the_turn_until_it_is_changed(findings):
    before = "„Tego nikt nigdy nie powiedział”"
    assert findings("Nowy akapit.\n\n«Tego nikt\nnigdy nie powiedział»", before=before) == []
    assert findings("„Tego nikt nigdy nie napisał”", before=before)


def test_missing_and_unreadable_transcripts_are_named(findings):
    assert "There are no committed transcripts in zapisy/." in findings("„Ojciec nie wrócił na noc”", {})
    lines = findings("„Ojciec nie wrócił na noc”", {"zapisy/a.txt": INTERVIEW.encode("utf-16")})
    assert lines[1].startswith("zapisy/a.txt:1: the file is not UTF-8")


def test_the_benchmark_refuses_exactly_its_wrong_quotations():
    assert measure(quotations=40, size=200_000).misses == 4


def test_the_narrator_may_supply_the_negation_and_leave_out_a_hesitation(findings):
    assert findings("They never “[…] really wanted the farm”.") == []
    assert "negation just before it" in findings("Nie kłamie: „[W]rócił na noc, a matka”.")[0]
    assert findings("„No i wtedy sąsiad zajrzał”", {"zapisy/a.md": "No i wtedy, yyy, sąsiad, hmm, zajrzał."}) == []
