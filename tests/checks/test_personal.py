import pytest

from covey.checks import personal
from covey.checks.personal import DetailFinder, PersonalDetails

LISTED = PersonalDetails(names=("Emily Adams", "Web Form"), numbers=("+49 30 5550 1234",), places=("Leeds",))


def masked(ticket, text):
    finder = DetailFinder(personal.learned(PersonalDetails(), LISTED, [ticket]))
    return personal.masked(text, finder.of_anybody(text))


@pytest.mark.parametrize(
    ("ticket", "text", "result"),
    [
        ("", "Told Emily Adams, and EMILY's boss", "Told [name], and [name]'s boss"),
        ("", "call 030/55501234 or 555-012-34 in Leeds", "call [number] or [number] in [address]"),
        ("", "paid from GB29 NWBK 6016 1331 9268 19.", "paid from [number]."),
        ("", "card 4111-1111-1111-1111, tel. (415) 555.0134", "card [number], tel. [number]"),
        ("", "wrote from x.y+z@mail.example.org.", "wrote from [e-mail address]."),
        ("IBAN DE89 3704 0044 0532 0130 00", "de89370400440532013000", "[number]"),
        ("My customer number is 48213, contract KD-77120.", "48213 has kd 77120", "[number] has [number]"),
        ("I was born on 14.03.1981.", "born 14.03.1981", "born [number]"),
        (
            "I live at 221b Baker Street, London NW1 6XE",
            "Baker Street in London, NW1 6XE",
            "[address] in [address], [address]",
        ),
        ("Lindenstraße 12\n10969 Berlin", "Lindenstraße, 10969 Berlin", "[address], [address]"),
        ("ul. Długa 5/3, 00-950 Warszawa", "ul. Długa 5/3 w Warszawie", "[address] w [address]"),
        ("Pozdrawiam,\nAnna Kowalska", "Odpisano Annie Kowalskiej", "Odpisano [name]"),
        ("Grüße\r\n**Ju\u0308rgen O'Neill**", "Jürgen und O'Neill", "[name] und O'[name]"),
        ("My husband Tom Baxter ordered it from Mrs. Okafor", "Baxter and Okafor", "[name] and [name]"),
        ("It is broken.\n\nNoor Haddad", "Haddad", "[name]"),
        (
            "Ship to:\nLuca Ferri\nVia Roma 3\n20121 Milano\nsoon",
            "Ferri, Via Roma, Milano",
            "[name], [address], [address]",
        ),
        ("Der Dank geht an Frank Linden und Fritz Bauer.", "Linden, Bauer", "[name], [name]"),
        ("Odbierze to Bożena Dąbrowska, jutro.", "Bożenie Dąbrowskiej", "[name]"),
        ("Wydano to Halinie Dąbrowskiej, wczoraj.", "Dąbrowska", "[name]"),
        ("Mieszkam przy ul. Świętokrzyskiej 14.", "Świętokrzyska", "[address]"),
        ("Sklep na Lipowej 8.", "Lipowa", "[address]"),
        ("Adres: Długa 5, 30-001 Kraków\nHelp", "z Krakowa, Długa", "z [address], [address]"),
        ("sent to 12 acacia avenue", "in Acacia Avenue", "in [address]"),
        ("Klient ur. 14.05.1944", "14.05.1944", "[number]"),
        ("Write to piotr.zielinski@example.org", "Piotr Zieliński", "[name]"),
    ],
)
def test_details_are_masked_however_they_are_written(ticket, text, result):
    assert masked(ticket, text) == result


def test_what_a_lesson_needs_stays():
    text = (
        "The web form of the LaserJet 4200 gives error 0x80070005 since KB5034441 on Windows 10.0.19045, "
        "at 192.168.178.20 port 9100, on 2027-01-02 15:04 and 3.1.2027. It costs 1,299.00. See RFC 3834, via Bluetooth."
        " Microsoft Outlook and Adobe Reader say Access Denied in the Control Panel."
    )
    assert masked(f"{text}\nThanks, that helps.", text) == text
