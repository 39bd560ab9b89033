"""Words one letter from a name in the canon that are right all the same."""

import pytest

from covey.checks.names import check


@pytest.fixture
def refused(job):
    def words(names, text):
        findings = check(job({"kanon/osoby.md": f"- **{names}**\n"}, text))
        return [finding.split("`")[1] for finding in findings if "looks like" in finding]

    return words


@pytest.mark.parametrize(
    ("name", "form"),
    [
        *(("Teresa", "Tereskę"), ("Jadwiga", "Jadwisi"), ("Kazik", "Kaziek"), ("Michał", "Michaś")),
        *(("Janek", "Jankowe"), ("Jagusia", "Jagusiną"), ("Krzyżak", "Krzyżacką"), ("Prypeć", "Prypecią")),
        *(("Biełgorodow", "Biełgorodowej"), ("Niemiec", "Niemka"), ("Niechciców", "Niechcicowi")),
        *(("Misztolka", "Misztol"), ("Wippo", "Wippona"), ("Bodzia", "Bodziem"), ("Cezary", "Cezarek")),
        *(("Marta", "Marciu"), ("Luśka", "Lusiek"), ("Fela", "Elę")),
    ],
)
def test_pet_names_possessives_and_family_forms_pass(refused, name, form):
    assert refused(name, f"Padło wtedy słowo {form} i nic więcej.") == []


def test_a_rare_form_of_a_common_name_passes(refused):
    assert refused("Zosia", "Nie wiem, droga Zofio, czy to jest Zosla.") == ["Zosla"]


def test_a_repeated_word_that_shares_a_sentence_with_the_name_is_another_name(refused):
    assert refused("Mela", "Była tam Fela i jej siostra Mela. Nie znał Feli. Tańczył z Felą.") == []


@pytest.mark.parametrize(
    ("text", "slips"),
    [
        ("Był to Wocław. Nie znał Wocławia. Żył we Wocławiu. Taki jest Wrocław.", ["Wocław", "Wocławia", "Wocławiu"]),
        ("Był to Wocław, bo znał tylko Wrocław. Żył we Wocławiu.", ["Wocław", "Wocławiu"]),
        ("Był to Vrocław, nasz Wrocław. Nie znał Vrocławia. Żył we Vrocławiu.", ["Vrocław", "Vrocławia", "Vrocławiu"]),
    ],
    ids=["only repeated", "only in one sentence", "sounds the same"],
)
def test_repetition_or_a_shared_sentence_does_not_excuse_a_slip(refused, text, slips):
    assert refused("Wrocław", text) == slips


def test_a_repeated_word_with_another_first_letter_is_another_name(refused):
    assert refused("Helcia", "Była tam Felcia. Nie znał Felci. Tańczył z Felcią.") == []
    assert refused("Helcia", "Była tam Felcia.") == ["Felcia"]


@pytest.mark.parametrize(("name", "slip"), [("Nowolipka", "Nowloipkach"), ("Staszek", "Staszkwoie"), ("Baśka", "Baśk")])
def test_a_slip_in_a_rare_form_and_a_bare_stem_are_refused(refused, name, slip):
    assert refused(name, f"Padło wtedy słowo {slip} i nic więcej.") == [slip]
