import json

import pytest

from benchmarks.transcript_formats import FORMATS, SPEAKERS, Cue
from covey.checks.book.unreadable import unreadable
from covey.checks.quotes import check
from covey.protocol.speech.reader import read_speech
from covey.protocol.speech.spoken import as_markdown

IRENA, JAN = SPEAKERS
SAID = [
    (IRENA, "Woda przyszła w nocy"),
    (IRENA, "i zabrała most."),
    (JAN, "Wołałem przez rzekę,"),
    (JAN, "wracaj do domu,"),
    (JAN, "wracaj do domu,"),
    (JAN, "aż ochrypłem."),
    (IRENA, "Rano sąsiad stanął w progu."),
    (IRENA, "Powiedział: Pakujcie się."),
    (IRENA, "Wyjechaliśmy o 10:30"),
    (IRENA, "starym wozem."),
]
CUES = [Cue(3 * n, *said) for n, said in enumerate(SAID)]
TRUE = [
    "Irena mówi: „Woda przyszła w nocy i zabrała most”.",
    "Jan mówi: „wracaj do domu, wracaj do domu, aż ochrypłem”.",
    "Irena Sowa mówi: „Powiedział: Pakujcie się. Wyjechaliśmy o 10:30 starym wozem”.",
]
FALSE = [
    "„Woda przyszła w nocy, woda przyszła w nocy”",
    "„wracaj do domu, wracaj do domu, wracaj do domu”",
    "„przez rzekę, wracaj do domu, aż ochrypłem”",
]
MISATTRIBUTED = "Jan mówi: „Woda przyszła w nocy i zabrała most”."


def refused(job, sources, quotations):
    findings = check(job(sources, "\n\n".join(quotations)))
    return [quotations[int(line.split(":")[1]) // 2] for line in findings if line.startswith("rozdzialy/")]


@pytest.mark.parametrize("is_imported", [False, True])
@pytest.mark.parametrize("name", FORMATS)
def test_only_what_was_spoken_passes_in_every_format(job, name, is_imported):
    form = FORMATS[name]
    path = f"zapisy/a.{form.suffix}"
    text = form.write(CUES)
    sources = {"zapisy/a.md": as_markdown(read_speech(path, text)) or text} if is_imported else {path: text}
    false = [*FALSE, MISATTRIBUTED] if form.names_speakers else FALSE
    assert refused(job, sources, [*TRUE, *false]) == false


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", b'{"colour": "red"}', "no transcript"),
        ("a.json", b'{"segments": [{"start": 0, "text": "Wo', "not valid JSON"),
        ("a.json", json.dumps({"text": "Woda"}).encode("utf-16"), "not UTF-8"),
        ("a.tsv", b"name\tprice\nrye\t3\n", "no transcript"),
        ("a.srt", b"Woda\n", "no times"),
        ("a.html", b"<p>Woda</p>", "format"),
        ("a.docx", b"PK\0\0", "covey import"),
        ("export.zip", b"PK\0\0", "covey import"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_at_saving_and_in_findings(job, name, content, cause):
    work = job({f"zapisy/{name}": content, "zapisy/a.mp3": b"ID3\0"}, TRUE[0])
    [warning] = unreadable(work.root, ["/zapisy/"], [f"zapisy/{name}", "zapisy/a.mp3"])
    assert warning.startswith(f"zapisy/{name}")
    assert cause in warning
    assert warning in list(check(work))


def test_a_chat_export_is_read_through_its_escapes(job):
    messages = [
        {"sender": "human", "created_at": "2026-03-01T14:05:00Z", "text": "Woda przyszła w nocy\ni zabrała most."},
        {"sender": "assistant", "created_at": "2026-03-01T14:06:00Z", "text": "Żałuję, że tak się stało."},
    ]
    export = json.dumps(
        [{"uuid": "1", "name": "Powódź", "created_at": "2026-03-01T14:05:00Z", "chat_messages": messages}]
    )
    quotations = ["„Woda przyszła w nocy i zabrała most”", "„i zabrała most. Żałuję, że tak”"]
    assert refused(job, {"zapisy/conversations.json": export}, quotations) == quotations[1:]


def test_a_document_that_was_imported_is_not_named(job):
    work = job({"zapisy/maj/Rozmowa z Martą.docx": b"PK\0", "zapisy/rozmowa-z-marta.md": "Woda"}, "")
    assert list(unreadable(work.root, ["/zapisy/"], ["zapisy/maj/Rozmowa z Martą.docx"])) == []


def test_a_masked_name_cannot_be_left_out_unmarked(job):
    sources = {"zapisy/a.md": "[00:00:01] Marta: Wtedy żona [name] ukradła konia sołtysowi.\n"}
    fair = ["„Wtedy żona [sąsiada] ukradła konia”", "„Wtedy żona […] ukradła konia”"]
    altered = ["„Wtedy żona ukradła konia”"]
    assert refused(job, sources, fair + altered) == altered
