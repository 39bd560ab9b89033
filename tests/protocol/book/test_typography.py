import pytest

from covey.protocol.book.typography import with_quotes


@pytest.mark.parametrize(
    ("language", "typed", "set_"),
    [
        ("pl", 'Rzekł: "Prom "Wanda" odpływa".', "Rzekł: „Prom «Wanda» odpływa”."),
        ("pl", '„Tak", “nie” i "…może"', "„Tak”, „nie” i „…może”"),
        ("de", '"Ja", sagte sie. „Geht\'s?“ »Nein.«', "„Ja“, sagte sie. „Geht’s?“ »Nein.«"),
        ("en-GB", "'It's late,' he said in the '90s.", "‘It’s late,’ he said in the ’90s."),
        ("en", 'He said—"Wait—" and left the boys\' 5" nail.', "He said—“Wait—” and left the boys’ 5” nail."),
    ],
)
def test_quotation_marks_follow_the_language(language, typed, set_) -> None:
    assert with_quotes(typed, language) == set_
