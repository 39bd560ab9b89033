from dataclasses import replace

import msgspec
import pytest

from covey.checks import names, quotes

PATH = "kanon/poprawki.md"
LINE = "- Wywiałkiewicz → Wywiałkowicz\n"
SAID = "Marta: Poszłam wtedy do Wywiałkiewicza po chleb. Dałam Zofii ten stary klucz.\n"
BOOK = {"zapisy/1.md": SAID, PATH: LINE + "- Zofia → Olga\n- Marta → Irena\n", "kanon/osoby.md": "- Jan Wywiałkiewicz"}


def with_words(job, text):
    return replace(job, settings=msgspec.structs.replace(job.settings, said={"words/1.yaml": text}))


@pytest.mark.parametrize("path", ["rozdzialy/01.md", "rozdzialy/en/01.md", "paratekst/blurb.md"])
def test_the_old_form_is_refused_in_every_edition(job, path):
    text = "Było cicho.\nMówiono o Wywiałkiewiczu."
    [finding] = names.check(job(BOOK, f"{text} I tyle.", path=path, before=text))
    assert finding == f"{path}:2: `Wywiałkiewiczu` is now `Wywiałkowiczu` ({PATH}:1)."


@pytest.mark.heavy
def test_the_new_form_passes_and_a_slip_in_it_does_not(job):
    assert not list(names.check(job(BOOK, "Mówiono o Wywiałkowiczu.")))
    assert "looks like `Wywiałkowicz`" in next(names.check(job(BOOK, "Mówiono o Wywiałkowczu.")))


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("Irena mówi: „Poszłam wtedy do Wywiałkowicza po chleb”.", True),
        ("„Poszłam wtedy do Wywiałkiewicza po chleb”", False),
        ("„Dałam Oldze ten stary klucz”", True),  # Zofii is also the genitive, Olgi
        ("„Dałam Irenie ten stary klucz”", False),
    ],
)
def test_quotations_are_read_through_the_corrections(job, text, passes):
    assert (not list(quotes.check(job(BOOK, text)))) is passes


def test_a_roles_correction_needs_the_authors_words(job):
    recorded = job({"zapisy/1.md": SAID + "Wywiałkowicz"}, LINE, path=PATH)
    assert "the author's own words" in next(names.check(recorded))
    assert list(names.check(with_words(recorded, "On się nazywał Wywialkowicz.")))
    assert not list(names.check(with_words(recorded, "Chodziło mi o Wywiałkowicza.")))


@pytest.mark.parametrize("line", ["- nie → tak", "- Nigdy → Zawsze", "- chleb → wino", "- nie poszłam → Olga"])
def test_a_role_corrects_only_names(job, line):
    assert list(names.check(with_words(job({}, line, path=PATH), "Zawsze tak: wino i Olga.")))


def test_a_role_cannot_drop_a_correction_unasked(job):
    assert "is gone" in next(names.check(job({}, "# Poprawki\n", path=PATH, before=LINE)))


def test_a_line_that_cannot_be_read_is_named(job):
    assert next(names.check(job({}, "- Nowak na Sowa\n", path=PATH))).startswith(f"{PATH}:1: ")
