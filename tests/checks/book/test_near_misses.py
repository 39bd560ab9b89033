import pytest

from covey.checks.names import check

CANON = {
    "kanon/osoby.md": """\
# Osoby

- **Marta Wiśniewska**, z domu Nowak, urodzona w Krakowie. Matka Pawła i Zofii.
- Henryk Zieliński, jej sąsiad. Pracował w Gdańsku, potem w Sandomierzu. Polska była dla niego wszystkim.
- Marek Gołąb, listonosz. Wiosną 1968 wyjechał. Przyjaciel rodziny.
- Przyjechała nad Morze Bałtyckie w maju.
- Catherine Whitaker, the translator, of Brighton.
"""
}
PROSE = """\
# Warta

Matka czekała. Martwa cisza stała nad Krakowem, a Kraków spał. Marcie Wiśniewskiej śniła się Zofia, mała Zosia,
z Pawłem i o Pawle. Warto było czekać na Martę, mówili Wiśniewscy i Nowakowie. Paweł pisał do Marcina, do Marii
i do Marka, a Markowi Gołębiowi nie ufał. Marzec minął. Nowa droga szła przez Gdańsk i Sandomierz. Nowy Sącz
był daleko. Zieleń zarosła ogród Zielińskich, Henrykowi było wszystko jedno: każda Polka i każdy Polak w Polsce
to znali. Wiosna przyszła późno. Przyjaciele odeszli. Przyjechał Henio. Wiśniowy sad kwitł. Martwiła się. MARTA!
Pracowała dużo. Pracownia stała pusta. Marty nie było. Przejechała pół kraju. Może to i lepiej.

Catherine's letter came in March. Brighten up, wrote Mrs Whitaker. Whatever happens, the Whitakers remember.
"""


def test_inflections_and_ordinary_words_pass(job):
    assert list(check(job(CANON, PROSE))) == []


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        *(("Wisniewska", "Wiśniewska"), ("Wiśniewsky", "Wiśniewska"), ("Wiśniowskiej", "Wiśniewska")),
        *(("Zielinskiego", "Zieliński"), ("Zieleńskim", "Zieliński"), ("Martha", "Marta"), ("Matra", "Marta")),
        *(("Novakiem", "Nowak"), ("Henrik", "Henryk"), ("Whittaker", "Whitaker"), ("Catharine", "Catherine")),
        *(("Sandomieżu", "Sandomierzu"), ("Katherine", "Catherine"), ("Chenrykiem", "Henryk"), ("Hernykiem", "Henryk")),
    ],
)
def test_a_misspelt_name_is_shown_with_the_canons(job, wrong, right):
    finding, _ = check(job(CANON, f"Było cicho.\nWtedy o {wrong} mówiono."))
    assert finding.startswith(f"rozdzialy/01.md:2: `{wrong}` looks like `{right}` (kanon/osoby.md:")


def test_a_name_that_is_old_allowed_or_in_the_transcripts_passes(job):
    text = "Przyszedł pan Wiśniowski."
    assert list(check(job(CANON, text)))
    assert not list(check(job(CANON, f"Rano. {text}", before=text)))
    assert not list(check(job(CANON, text, settings="names: {allow: [Wiśniowska]}")))
    assert not list(check(job(CANON | {"zapisy/1.md": "Znałam Wiśniowskiego."}, text)))


def test_a_canon_that_cannot_be_read_is_named(job):
    [finding] = check(job({"kanon/osoby.md": "Wiśniewska".encode("cp1250")}, "Było cicho."))
    assert finding.startswith("kanon/osoby.md:1: the file is not UTF-8")


MORE = {"kanon/osoby.md": "- **Antoni Wojdyłło** z Wrocławia, brat Wacława. Znał go Karol i Urszula.\n"}


@pytest.mark.parametrize("wrong", ["Wocław", "Wrocłwiu", "Anotnim", "Wojdyło", "Ojdyłłę", "Urszla", "Kraolem"])
@pytest.mark.parametrize("sentence", ["Był tam {}.", "{} był tam."])
def test_one_wrong_letter_is_caught_anywhere_in_a_sentence(job, wrong, sentence):
    assert f"`{wrong}` looks like" in next(check(job(MORE, sentence.format(wrong))))


def test_rarer_forms_and_other_names_pass(job):
    text = "O Wojdylle, z Wojdyłłą i Wojdyłłowie, we Wrocławiu, a Urszulka, Karolowy koń, Karola, Anton i Antonina."
    assert not list(check(job(MORE, text)))


def test_pet_names_and_words_that_sound_like_a_form_pass(job):
    canon = {"kanon/osoby.md": "- **Rózia**, Helena, Bazyli, dom Pomponii i rzeka Niemen\n"}
    assert not list(check(job(canon, "Nie ma Róży, Heleniu, ani na Niemnie, rzekła Pomponia Bazylemu.")))
