import pytest

from covey.protocol.book.corrections import Corrections


@pytest.mark.parametrize(
    "line",
    [
        "- Wywiałkiewicz → Wywiałkowicz",
        "Wywiałkiewicz->Wywiałkowicz",
        "* **Wywiałkiewicz** => **Wywiałkowicz**.",
        "1. „Wywiałkiewicz” --> „Wywiałkowicz” (źle usłyszane)",
        "\ufeff- [x] Wywiałkiewicz –> Wywiałkowicz, sąsiad z dołu\r",
        "- Wywiałkiewicz ➡️ Wywiałkowicz — tak mówi autor",
        "- Wywiałkiewicz, Wywiołkiewicz → Wywiałkowicz  # nagranie 3",
        "| Wywiałkiewicz | → | Wywiałkowicz |",
        "- Sąsiad: Wywiałkiewicz → Wywiałkowicz bo tak ma w dowodzie",
    ],
)
def test_a_line_is_read_as_people_type_it(line):
    corrections = Corrections.parse(f"{line}\n\n# Poprawki\n<!-- - Stare → Nowe -->\nZwykłe zdanie.\n")
    assert corrections.apply("Stare dzieje Wywiałkiewicza") == "Stare dzieje Wywiałkowicza"
    assert not corrections.unread


@pytest.mark.parametrize("line", ["- Nowak →", "- → Nowak", "- Nowak - Kowalski", "- Nowak na Kowalski"])
def test_an_item_that_is_no_correction_is_named(line):
    assert Corrections.parse(f"# Poprawki\n{line}\n").unread == (2,)


@pytest.mark.parametrize(
    ("lines", "said", "read"),
    [
        ("Nowak → Kowalski", "Nowaka Nowakowi Nowakiem Nowakowie", "Kowalskiego Kowalskiemu Kowalskim Kowalscy"),
        ("Kowalski → Zawadzki", "Kowalska z Kowalską u Kowalskich", "Zawadzka z Zawadzką u Zawadzkich"),
        ("Kowalska → Zawadzka", "Kowalskiej i Kowalskiego", "Zawadzkiej i Zawadzkiego"),
        ("Marta → Olga", "Marty Marcie Martę Marto MARTA Marta's", "Olgi Oldze Olgę Olgo OLGA Olga's"),
        ("Marek → Paweł", "Marka Markiem Markowi, ta marka", "Pawła Pawłem Pawłowi, ta marka"),
        ("Piotr → Antoni", "Piotra Piotrze Piotrem", "Antoniego Antonim Antonim"),
        ("Marta → Olga", "İİİİ Straße Marta", "İİİİ Straße Olga"),
        ("Yıldız → Nowak", "YILDIZ i Yıldız", "NOWAK i Nowak"),
        ("Łukasiewicz → Nowak", "Lukasiewicz i ŁUKASIEWICZ", "Nowak i NOWAK"),
        ("Jan Jan → Piotr Paweł", "Jan Jan Jan", "Piotr Paweł Jan"),
        ("Marta → Olga", "Nadmarta Martaś Marta", "Nadmarta Martaś Olga"),
        ("Wojdyło → Wojdyłło", "Wojdyle Wojdyłę Wojdyłło", "Wojdylle Wojdyłłę Wojdyłło"),
        ("Kraków → Poznań", "w Krakowie, z Krakowa", "w Poznaniu, z Poznania"),
        ("Wiśniewski → Lis", "u wiśniewskiego, Mr Wisniewski", "u Lisa, Mr Lis"),
        ("Miller → Baker", "the Millers", "the Bakers"),
        ("Jan Nowak → Adam Sowa", "z Janem\nNowakiem i Ewą Nowak", "z Adamem\nSową i Ewą Nowak"),
        ("Jan Wilkiewicz → Jan Wilkowicz", "u Wilkiewicza", "u Wilkowicza"),
        ("wy wiał kowicz → Wywiałkowicz", "u wy wiał\nkowicza był", "u Wywiałkowicza\n był"),
        ("Olga → Irena\nMarta → Olga", "Martą", "Ireną"),
        ("Marta → Olga\nOlga → Marta", "Martą i Olgą", "Martą i Martą"),
        ("Anna → Anna Maria", "Annę i Annę Marię", "Annę Marię i Annę Marię"),
    ],
)
def test_every_form_is_corrected_and_each_line_keeps_its_number(lines, said, read):
    assert Corrections.parse(lines).apply(said) == read


def test_old_forms_are_found_with_their_places():
    corrections = Corrections.parse("# Poprawki\n- Marta → Olga\n- Irena → Ewa\n- Ewa → Irena\n")
    [found] = corrections.old_forms("Irena dała Marcie list.")
    assert (found.start, found.end, found.right, found.correction.line) == (11, 17, "Oldze", 2)
