"""Which files the shipped checks read by default."""

import pytest

from covey.checks import names, quotes

BOOK = {
    "kanon/osoby.md": "- Marta Wiśniewska, urodzona w Krakowie. Zna Amerykę, bo była to Ameryka, Kanada i Syberia.\n",
    "zapisy/a.md": "Marta: Prom chodził do samej zimy.\n",
    "rozdzialy/01.md": "Rzeka pamięta każdą naszą przeprawę.\n",
}


@pytest.mark.parametrize(
    "path", ["paratekst/blurb.md", "paratekst/en/blurb.md", "rozdzialy/en/01.md", "rozdzialy/1.en.md"]
)
def test_a_misspelt_name_is_refused_in_the_paratext_and_in_every_edition(job, path):
    finding, _ = names.check(job(BOOK, "Then Marta Wisniewska came.", path=path))
    assert finding.startswith(f"{path}:1: `Wisniewska` looks like `Wiśniewska`")


def test_a_translation_keeps_its_own_titles_and_countries(job):
    canon = {"kanon/a.md": "Byli tam Generał Lis i Profesor Nowak. Ich Teatr widziały Egipt, Bułgaria i Brazylia."}
    text = "Then General Lis and Professor Novak took the Theatre to Egypt, Bulgaria and Brazil."
    finding, _ = names.check(job(canon, text, path="rozdzialy/en/01.md"))
    assert "`Novak`" in finding


def test_a_translation_keeps_its_own_possessives_and_names_of_places(job):
    text = "In Cracow, Marta's and the Wiśniewskis' talk was of America, Canada and Siberia. Das ist Martas Amerika."
    assert list(names.check(job(BOOK, text, path="rozdzialy/en/01.md"))) == []


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        ("„Sama podpaliłam ten stary prom”", True),
        ("Marta mówi: „Prom chodził do samej zimy”.", False),
        ("Z książki: „Rzeka pamięta każdą naszą przeprawę”.", False),
        ("Marta mówi: „Rzeka pamięta każdą naszą przeprawę”.", True),
    ],
)
def test_the_paratext_quotes_the_transcripts_or_the_book(job, text, refused):
    assert bool(list(quotes.check(job(BOOK, text, path="paratekst/blurb.md")))) is refused
