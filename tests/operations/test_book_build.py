"""The committed book becomes an EPUB, a PDF and a Word file, with the real Pandoc and Typst."""

import os
import shutil
import subprocess

import docx
import pytest
from pypdf import PdfReader

from covey.errors import BadInput, CoveyError
from covey.operations.book_build import build
from covey.store.built_files import built_files
from tests.support.attached import ja, verb
from tests.support.books import BOOK, archived, install_typesetters, pdf_pages, png
from tests.support.model_server import call

SKLAD = {"runtime": "attached", "writes": ["/sklad/"]}


@pytest.fixture
def typesetters(tools, scrubbed):
    install_typesetters(tools)


@pytest.fixture
def only_on_path(tmp_path, scrubbed):
    def keep(*programs):
        folder = tmp_path / "bin"
        folder.mkdir()
        for program in ("git", "sh", *programs):
            (folder / program).symlink_to(shutil.which(program))
        os.environ["PATH"] = str(folder)

    return keep


def assert_valid_epub(path):
    checked = subprocess.run(["java", "-jar", shutil.which("epubcheck"), "--failonwarnings", path], capture_output=True)
    assert checked.returncode == 0, checked.stderr.decode()


@pytest.mark.heavy
def test_with_no_settings_the_result_is_a_book(make_team, typesetters):
    team = make_team({"sklad": SKLAD}, files=BOOK)
    built = build(team.ws)
    epub, pdf, word = built.files
    assert [warning.partition(",")[0] for warning in built.warnings] == ["sklad/book.yaml gives no `title`"]
    assert team.git("status", "--porcelain") == ""
    assert {file.commit for file in built_files(team.root)} == {team.head()}

    pages = pdf_pages(pdf)
    assert pages[:4] == ["Work", "", "Mojej matce", ""]
    assert pages[4].startswith("Spis treści") and pages[5] == pages[7] == ""
    order = ["Wstęp", "Prom", "Powódź", "Most", "O autorce"]
    assert [item.title.replace("\xa0", " ") for item in PdfReader(pdf).outline if not isinstance(item, list)] == order
    assert "„Rzeka nie czeka”" in pages[8] and "Nagranie pierwsze" in pages[8] and "– Płyniemy? – zapytał." in pages[8]
    assert pages[9].lower().startswith("work") and pages[9].endswith("10") and pages[10].lower().startswith("prom")
    assert sum(len(page.images) for page in PdfReader(pdf).pages) == 2
    assert "Odrzucony" not in "".join(pages) and "koniecznie" not in "".join(pages)

    assert_valid_epub(epub)
    text = archived(epub, "xhtml$")
    assert 'lang="pl"' in text and "Nagranie pierwsze" in text and "Nagranie drugie" in text

    paragraphs = docx.Document(word).paragraphs
    assert [paragraph.text for paragraph in paragraphs if paragraph.style.name == "Heading 1"] == order
    styles = {paragraph.style.name for paragraph in paragraphs}
    assert styles >= {"Title", "Dedication", "Body Text", "Block Text", "Scene Break", "Image Caption"}
    assert "Nagranie drugie" in archived(word, "footnotes.xml")


@pytest.mark.heavy
def test_an_edition_has_its_own_language_and_title(make_team, typesetters):
    look = {
        "sklad/book.yaml": "title: Prom\nauthor: Anna Sowa\npaper: a4\ncover: obrazy/wieza.png\nrights: © Anna Sowa\n",
        "sklad/book-en.yaml": "title: 'The #1 \"Ferry\" <&>'\n",
    }
    team = make_team({"sklad": SKLAD}, files=BOOK | look)
    team.write("rozdzialy/en/1.md", "# Not saved\n")
    built = build(team.ws, edition="en")
    epub, pdf, _ = built.files
    assert pdf.name == "book-en.pdf"
    assert built.unsaved == ["rozdzialy/en/1.md"]
    assert "rozdzialy/2.md, rozdzialy/10.md" in built.warnings[0]
    assert (PdfReader(pdf).metadata.title, PdfReader(pdf).metadata.author) == ('The #1 "Ferry" <&>', "Anna Sowa")
    assert round(PdfReader(pdf).pages[0].mediabox.width) == 595
    assert "“The river doesn’t wait.”" in pdf_pages(pdf)[-1]
    assert_valid_epub(epub)


@pytest.mark.heavy
def test_nothing_outside_the_workspace_is_read_fetched_or_run(make_team, typesetters, tmp_path, server):
    private = tmp_path / "private.txt"
    private.write_text("PRIVATE")
    picture = tmp_path / "private.png"
    picture.write_bytes(png(9, 9))
    chapter = f"""---
cover-image: {picture}
---
# One {{style="background: url({server.url}/style)"}}

![a]({picture}) ![b](../../../private.png) ![c]({server.url}/c.png) ![d](file://{picture}) ![e](link.png) ![f](a.svg)

<img src="{server.url}/d.png"> <iframe src="{private}"></iframe>

<div>Kept words.</div>

```{{=typst}}
#read("{private}")
```

`#panic()`{{=typst}} [x]{{typst:text:fill="panic()"}} #panic() [y](https://example.org/"+panic()+") `` `#panic()` ``
"""
    files = {
        "rozdzialy/1.md": chapter,
        "rozdzialy/a.svg": f'<svg><image href="{picture}"/></svg>',
        "sklad/book.yaml": "metadata: {title: Old Title}\nfilters: [sklad/f.lua]\n",
        "sklad/f.lua": f'io.open("{tmp_path}/ran", "w")',
    }
    team = make_team({"sklad": SKLAD}, files=files)
    (team.root / "rozdzialy/link.png").symlink_to(picture)
    (team.root / "rozdzialy/2.md").symlink_to(private)
    team.commit("Links")
    built = build(team.ws)
    epub, pdf, word = built.files
    assert not server.requests and not (tmp_path / "ran").exists()
    assert len([warning for warning in built.warnings if "image" in warning]) == 6
    for text in (archived(epub), archived(word), "".join(pdf_pages(pdf))):
        assert "Kept words." in text and "Old Title" in text
        assert "PRIVATE" not in text and "IHDR" not in text and server.url not in text
    assert not any(page.images for page in PdfReader(pdf).pages)
    assert_valid_epub(epub)


@pytest.mark.heavy
def test_without_typst_there_are_still_epub_and_word(make_team, typesetters, only_on_path):
    team = make_team({"sklad": SKLAD}, files=BOOK)
    only_on_path("pandoc")
    built = build(team.ws)
    assert [file.name for file in built.files] == ["book.epub", "book.docx"]
    assert "typst" in built.skipped["pdf"].hint and not built.failures
    assert list(build(team.ws, ["pdf"]).failures) == ["pdf"]


@pytest.mark.heavy
def test_the_typesetter_tries_its_own_settings_without_a_shell(make_team, typesetters):
    team = make_team({"sklad": SKLAD}, files=BOOK | {"rozdzialy/3.md": "# Trzy\n\nTekst.[^x]\n"})
    ja(team, "sklad", "Typeset")
    team.write(
        "sklad/book.yaml", "title: Prom\nfont: Nosuch\nleave_out: [rozdzialy/2.md]\nfront: [paratekst/o-autorce.md]"
    )
    said = verb(team, "build").text
    assert "Built: epub, pdf, docx" in said
    assert "paratekst/o-autorce.md, rozdzialy/1.md, rozdzialy/3.md" in said
    assert "rozdzialy/3.md: the footnote [^x] has no text" in said and "unknown font family: nosuch" in said
    assert not (team.root / "build").exists()


def test_only_a_typesetter_has_the_verb(make_team):
    team = make_team({"coder": {"runtime": "attached", "writes": ["**"]}})
    ja(team, "coder", "Work")
    assert "not something that coder can do" in verb(team, "build").text


def test_a_missing_pandoc_is_named_with_its_install_line(make_team, only_on_path):
    team = make_team({"sklad": SKLAD}, files=BOOK)
    only_on_path()
    with pytest.raises(CoveyError, match=r"Pandoc is not installed.*Run `.*pandoc`"):
        build(team.ws)
    assert "Pandoc is not installed" in team.covey("doctor", code=None).stdout


@pytest.mark.parametrize(
    ("files", "wish", "cause"),
    [
        ({}, {}, "no chapter in rozdzialy/"),
        (BOOK, {"edition": "de"}, "no edition `de`. There is en."),
        (BOOK, {"formats": ["mobi"]}, "`mobi` is not a format"),
        (BOOK | {"sklad/book.yaml": "font_size: 300\n"}, {}, "sklad/book.yaml:1.*between 8 and 24"),
    ],
)
def test_bad_input_is_named(make_team, files, wish, cause):
    team = make_team({"sklad": SKLAD}, files=files)
    with pytest.raises(BadInput, match=cause):
        build(team.ws, **wish)


@pytest.mark.heavy
def test_what_looks_like_markup_to_typst_stays_text(make_team, typesetters):
    lines = ["= a = b", "/ c: d // e /* f", "$5 @g #h ~i <j_k> a_b", "x *y*(z) *u*[w] *s*.t *p*; q", "7\\. r 8. s"]
    verse = "ala  \n\\- ma  \n= kota  \n9\\. psa"
    files = {
        "rozdzialy/1.md": "\n\n".join(["# One[^1]", *lines, verse, "# Two", "More.", "[^1]: On the title."]),
        "rozdzialy/3.md": "",
        "paratekst/motto.md": "",
    }
    team = make_team({"sklad": SKLAD}, files=files)
    pdf = build(team.ws).files[1]
    text = "".join(pdf_pages(pdf)).replace(" ", "")
    for printed in (*lines[:3], "x y(z) u[w] s.t p; q", "7. r 8. s", "ala – ma = kota 9. psa", "On the title."):
        assert printed.replace(" ", "") in text
    assert [item.title for item in PdfReader(pdf).outline] == ["One", "Two", "3"]


@pytest.mark.heavy
def test_a_managed_typesetter_builds_what_it_has_just_written(make_team, typesetters, server, model):
    server.play(
        call("write_file", path="sklad/book.yaml", content="title: Prom\npaper: a7\n"),
        call("build"),
        call("write_file", path="sklad/book.yaml", content="title: Prom\n"),
        call("build"),
        call("done", summary="Built"),
    )
    team = make_team({"sklad": model | {"writes": ["/sklad/"]}}, files=BOOK)
    team.add("Typeset", role="sklad")
    team.dispatch()
    assert "`a7` is not one of" in server.requests[2].text
    assert "No warnings." in server.requests[4].text
    assert team.covey("book", "build", "--format", "docx").stdout == f"{team.root / 'build/book.docx'}\n"
