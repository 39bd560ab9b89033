import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.transcript_formats import FORMATS, SPEAKERS, Cue
from covey.errors import BadFile
from covey.protocol.speech.reader import SUFFIXES, read_any, read_speech
from covey.protocol.speech.spoken import as_markdown, paragraphs

TALK = [("Anna Sowa", "Prom stał."), ("Jan", "Od rana."), ("Anna Sowa", "Do nocy."), ("Jan", "Tak.")]


def said(name, text):
    return [(line.speaker, line.text) for line in paragraphs(read_speech(name, text))]


def subtitles(*shown, seconds=2):
    return "".join(
        f"{n + 1}\n00:00:{2 * n:02},000 --> 00:00:{2 * n + seconds:02},000\n{text}\n\n" for n, text in enumerate(shown)
    )


@pytest.mark.parametrize(
    "layout",
    [
        "{name}  0:0{n}\n{text}\n\n",
        "**{name}** 0:0{n}  \n{text}\n\n",
        "{name} (00:0{n}):\n{text}\n\n",
        "{name} [00:00:0{n}]: {text}\n",
        "{name} - 00:0{n}\n{text}\n\n",
        "0:0{n} - {name}\n  {text}\n\n",
        "00:00:0{n} - 00:00:09 {name}\n{text}\n\n",
        "[00:00:0{n}.120] - {name}\n{text}\n\n",
        "00:00:0{n}\n{name}\n{text}\n\n",
        "{name}\n\n0:0{n}\n\n{text}\n\n",
        "0:0:{n}.0 --> 0:0:9.120\n\n{name}\n\n{text}\n\n",
        "[{name}] [00:00:0{n}.000 --> 00:00:09.000]: {text}\n",
        "[2026-03-01 14:0{n}] {name}: {text}\n\n",
        "00:00:0{n}\t{name}\t{text}\n",
        "{name}\n{text}\n\n",
        "[{name}]\n{text}\n\n",
        "{name}: {text}\n",
    ],
)
def test_a_label_is_known_by_its_place(layout):
    text = "".join(layout.format(n=n, name=name, text=text) for n, (name, text) in enumerate(TALK))
    assert said("a.txt", text) == TALK


@pytest.mark.parametrize("layout", ["{name}   0:0{n}\n{text}\n", "0:0:{n}.0 --> 0:0:9.1\n{name}\n{text}\n"])
def test_two_entries_are_enough(layout):
    text = "".join(layout.format(n=n, name=name, text=text) for n, (name, text) in enumerate(TALK[:2]))
    assert said("a.txt", text) == TALK[:2]


@pytest.mark.parametrize(
    "name", ["Osoba mówiąca 1", "Ірина Сова", "说话人 1", "Sowa, Irena", "jan-k", "Ute von Berg | ZDF"]
)
@pytest.mark.parametrize(
    "layout",
    ["{name}  0:0{n}\n{text}\n\n", "00:00:0{n} {name}\n{text}\n", "00:0{n}.000 --> 00:09.000\n{name}: {text}\n\n"],
)
def test_a_label_may_be_in_any_language(layout, name):
    talk = [(name if speaker == "Jan" else speaker, text) for speaker, text in TALK]
    text = "".join(layout.format(n=n, name=name, text=text) for n, (name, text) in enumerate(talk))
    assert said("a.txt", text) == talk
    assert said("a.md", as_markdown(read_speech("a.txt", text))) == talk


@pytest.mark.parametrize(
    ("shown", "spoken"),
    [
        (["a b", "a b\nc d", "c d\ne f"], "a b c d e f"),
        (["a b", "a b", "a b\nc d", "c d", "c d\nc d", "c d", "c d\ne f", "e f"], "a b c d c d e f"),
        (["a b", "a b\nc d", "c d\nc d", "c d\nc d", "c d\ne f"], "a b c d c d c d e f"),
        (["a b", "a b c d", "c d e f", "e f g h"], "a b c d e f g h"),
        (["Nie.", "Nie.", "Nie.", "Zostań."], "Nie. Nie. Nie. Zostań."),
        (["Nie.", "Nie.\nZostań."], "Nie. Nie. Zostań."),
        (["Było nas", "troje.", "Uwaga: Pies.", "W roku\n1939"], "Było nas troje. Uwaga: Pies. W roku 1939"),
    ],
)
def test_only_words_that_were_shown_again_are_dropped(shown, spoken):
    assert said("a.srt", subtitles(*shown)) == [("", spoken)]


def test_what_webvtt_does_not_show_is_not_speech():
    text = (
        "WEBVTT\nLanguage: pl\n\nWEBVTT\n\nNOTE sprawdzić\nnazwisko\n\nwstęp 1\n00:01.000 --> 00:02.000 line:0\n"
        "<v.loud Anna>Sól &amp; chleb.</v> <v Jan>Tak&#33;\n"
    )
    assert said("a.vtt", text) == [("Anna", "Sól & chleb."), ("Jan", "Tak!")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", '{"transcription": [{"timestamps": {"from": "00:01:05,000"}, "text": " Prom sta\\u0142."}]}'),
        ("a.json", '{"chunks": [{"timestamp": [65.2, null], "text": "Prom\\nstał."}]}'),
        ("a.json", '{"utterances": [{"start": 65200, "text": "Prom stał."}]}'),
        ("a.txt", '[{"start": 65.2, "duration": 2, "text": "Prom stał."}]'),
        ("a.tsv", "start\tend\ttext\n65200\t67000\tProm stał.\n"),
        ("a.csv", "Prom stał.,65.2,67.0\n"),
        ("a.csv", "Wywiad z Anną\n\nstart;end;text\n65,2;67,0;Prom stał.\n"),
        ("a.sbv", "0:01:05.200,0:01:07.000\nProm stał.\n"),
    ],
)
def test_times_are_read_in_their_own_units(name, text):
    assert as_markdown(read_speech(name, text)) == "[00:01:05] Prom stał.\n"


def test_a_table_may_have_further_columns_if_its_headings_are_known():
    assert said("a.csv", "timestamp,speaker,words,tags\n0:01,Anna:,Prom stał.,rzeka\n") == [("Anna", "Prom stał.")]


@pytest.mark.parametrize(
    "text",
    ["Plan\n\n10:00 Prom\n11:00 Obiad\n", "Tytuł: Prom\nRok: 1939\n", "Wyszliśmy o 10:30\ni wróciliśmy o 12:00\n"],
)
def test_notes_are_not_speech(text):
    assert read_speech("a.txt", text) == []
    assert all(line.time == "" for line in read_any("a.txt", "Wyszliśmy o 10:30\nrano.").lines)


@pytest.mark.parametrize("name", FORMATS)
def test_windows_line_endings_change_nothing(name):
    form = FORMATS[name]
    text = form.write([Cue(3 * n, SPEAKERS[n % 2], text) for n, (_, text) in enumerate(TALK)])
    assert read_any(f"A.{form.suffix.upper()}", "\ufeff" + text.replace("\n", "\r\n")) == read_any(
        f"a.{form.suffix}", text
    )


PIECES = [
    "\n",
    "\t",
    ",",
    '"',
    " ",
    "1",
    "0:01",
    " --> ",
    "Anna",
    ": ",
    "<v Jan>",
    "<u>",
    "[",
    "]",
    "start",
    "WEBVTT",
    ".",
]
VALUES = st.recursive(
    st.none() | st.floats() | st.integers() | st.sampled_from(PIECES),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["segments", "text", "start", "speaker"]), inner),
    max_leaves=6,
)


@given(st.lists(st.sampled_from(PIECES)).map("".join) | VALUES.map(json.dumps))
def test_any_text_is_read_in_order_or_refused(text):
    for suffix in SUFFIXES:
        try:
            numbers = [line.number for line in read_any(f"a{suffix}", text).lines]
        except BadFile:
            continue
        assert numbers == sorted(numbers)


def test_a_column_of_remarks_is_not_the_speakers():
    table = "start\tend\ttext\tstate\n0\t900\tProm stał.\tchecked\n900\t2000\tOd rana.\tchecked\n"
    assert said("a.tsv", table) == [("", "Prom stał. Od rana.")]


def test_a_table_with_only_names_is_refused():
    with pytest.raises(BadFile, match="one of words"):
        read_speech("a.csv", "Mówca;Początek;Tekst\n" + "Anna;0:01;\nJan;0:02;\n" * 3)


def test_prose_that_shows_a_cue_is_still_prose():
    assert read_speech("a.md", "O napisach.\n\n" * 20 + "00:01.000 --> 00:02.000\nProm stał.\n") == []


def test_a_segment_with_no_words_is_passed_over():
    text = '{"segments": [{"start": "1.5", "text": null}, {"start": "65.2", "text": "Prom stał."}]}'
    assert as_markdown(read_speech("a.json", text)) == "[00:01:05] Prom stał.\n"


@pytest.mark.parametrize("name", ["Osoba mówiąca 1", "Ute von Berg"])
def test_a_label_may_stand_only_where_the_speaker_changes(name):
    shown = [f"{name}: Prom", "stał", "długo.", "Jan: Od", "samego", "rana.", f"{name}: Do", "nocy."]
    assert said("a.srt", subtitles(*shown)) == [
        (name, "Prom stał długo."),
        ("Jan", "Od samego rana."),
        (name, "Do nocy."),
    ]


def test_a_tables_entities_are_read_as_their_letters():
    text = "timestamp,speaker,words\n0:01,Anna,Prom&#8212;stał &amp; czekał&not\n"
    assert said("a.csv", text) == [("Anna", "Prom—stał & czekał&not")]


def test_a_remark_may_follow_a_time_in_brackets():
    text = "timestamp,speaker,words,tags\n[00:01:05] the real start,Anna,Prom stał.,\n"
    assert as_markdown(read_speech("a.csv", text)) == "[00:01:05] Anna: Prom stał.\n"
