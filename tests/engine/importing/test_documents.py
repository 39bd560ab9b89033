"""Word, ODT and PDF files give their words, and nothing that was deleted or only commented."""

import pytest

from covey.engine.importing import archives, documents
from covey.errors import BadInput
from tests.support.sources import docx, odt, pdf, run, zipped


def read(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    return documents.read(tmp_path / name)


def test_word_with_tracked_changes_a_footnote_and_a_table(tmp_path):
    changed = f"<w:p>{run('Woda ')}<w:del>{run('nie ')}</w:del><w:ins>{run('szła')}</w:ins>"
    note = '<w:r><w:footnoteReference w:id="1"/></w:r>'
    cells = "".join(f"<w:tc><w:p>{run(text)}</w:p></w:tc>" for text in ("Rok", "1997"))
    data = docx(f"{changed}{note}{run(' nocą.')}</w:p>", f"<w:tbl><w:tr>{cells}</w:tr></w:tbl>", footnote="W lipcu.")
    assert read(tmp_path, "a.docx", data).text == "Woda szła nocą.\n\nRok\n\n1997\n\nW lipcu.\n"


def test_odt_with_a_note_a_comment_and_a_deletion(tmp_path):
    note = "<text:note><text:note-citation>1</text:note-citation><text:note-body><text:p>W lipcu.</text:p>"
    comment = "<office:annotation><text:p>Sprawdzić</text:p></office:annotation>"
    data = odt(
        "<text:tracked-changes><text:p>Usunięte</text:p></text:tracked-changes><text:h>Most</text:h>"
        f"<text:p>Woda<text:s/><text:span>szła</text:span>{note}</text:note-body></text:note> nocą{comment}."
        "<text:line-break/>Rano.</text:p>"
    )
    assert read(tmp_path, "a.odt", data).text == "Most\n\nWoda szła nocą.\nRano.\n\nW lipcu.\n"


def test_a_pdf_s_sentence_runs_on_across_hyphens_and_pages(tmp_path):
    data = pdf(["Woda przy-", "szla noca i", "1"], ["zabrala most w roku", "1997", "- 2 -"], [])
    document = read(tmp_path, "a.pdf", data)
    assert document.text.split() == ["Woda", "przyszla", "noca", "i", "zabrala", "most", "w", "roku", "1997"]
    assert document.scanned_pages == (3,)


def test_a_hyphen_that_polish_repeats_on_the_next_line_stays_once(tmp_path):
    assert read(tmp_path, "a.pdf", pdf(["polsko-", "-czeska"])).text == "polsko-czeska\n"


def test_a_soft_hyphen_is_a_real_one_unless_it_ends_a_line(tmp_path):
    data = pdf([r"pol\255", r"sko\255czeska grupa Nord-", "ost"])
    assert read(tmp_path, "a.pdf", data).text == "polsko-czeska grupa Nord-ost\n"


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pdf", lambda: pdf([], []), "scan.*OCR"),
        ("a.pdf", lambda: pdf(["Scanned with Phone"]), "scan.*OCR"),
        ("a.pdf", lambda: pdf(["a", "b"], password="x"), "password"),
        ("a.pdf", lambda: b"%PDF-1.4 cut", "damaged"),
        ("a.docx", lambda: docx("a")[:90], "damaged"),
        ("a.docx", lambda: zipped({"a": "b"}), "damaged"),
        ("a.odt", lambda: odt("<text:p>"), "damaged"),
        ("a.docx", lambda: zipped({"word/document.xml": bytes(archives.MAX_MARKUP_BYTES + 1)}), "32 MiB"),
    ],
)
def test_what_cannot_be_read_is_named_with_its_cause(tmp_path, name, data, cause):
    with pytest.raises(BadInput, match=f"{name}.*{cause}"):
        read(tmp_path, name, data())
