"""Words given to a named person are that person's."""

import pytest

from covey.checks.quotes import check

SOURCES = {
    "kanon/osoby.md": "- Marta Wrona, córka przewoźnika.\n- Jan Wrona, jej brat.\n- Henryk Zieliński, sąsiad.\n",
    "zapisy/a.md": """\
**Autor:** To był bardzo trudny rok.

**Marta:** Prom chodził do samej zimy.
Powiedział: zostańcie tutaj do wiosny. Rzeka stanęła dopiero w styczniu.

**Jan Wrona:** Most otwarto w samo południe. Marta zawsze mówiła, że rzeka na nas poczeka.
""",
    "zapisy/b.vtt": "WEBVTT\n\n00:01.000 --> 00:03.000\n<v Zofia>Dzwon wisiał na drugim brzegu.\n",
    "zapisy/e.txt": "Jan Wrona: She would say, the river keeps no promises.\n",
    "zapisy/c.txt": "Krowa kosztowała tyle co zegar.\n",
    "zapisy/d.txt": "Speaker 1: Wstawaliśmy wszyscy o czwartej.\n",
}
HERS = "Prom chodził do samej zimy"
INTERVIEWERS = "To był bardzo trudny rok"
BROTHERS = "Most otwarto w samo południe"


@pytest.fixture
def findings(job):
    return lambda text, **options: list(check(job(SOURCES, text, **options)))


@pytest.mark.parametrize(
    "frame",
    [
        "Marta przyznała: „{}”.",
        "Potem powiedziała Marta: „{}”.",
        "Pani Marta Wrona powiedziała Janowi, że „{}”.",
        "Marta usiadła przy oknie i dodała cicho: „{}”.",
        "Marta, córka przewoźnika, wspomina: „{}”.",
        "„{}” – wspomina po latach Marta.",
        "„{} – mówi Marta – […]”.",
        "Według Marty „{}”.",
        "Zapamiętałem słowa Marty Wrony: „{}”.",
        "Marta: „{}”",
        "Marta uśmiechnęła się: „{}”.",
        "„{}” – śmieje się Marta.",
        "“{},” Marta laughed.",
        "„{}” (Marta, 3 maja).",
        "Marta wspominała:\n\n> {}",
        "> {}\n> — Marta Wrona, 3 maja",
        "> „{}”\n>\n> — Marta",
        "> **Marta:** {}",
        "“{},” Marta said.",
        "‘{},’ said Marta, and left.",
        "“Well,” Marta said. “{}.”",
        "As Marta later put it, “{}”.",
        "In Marta’s words, “{}”.",
        "„{}“, sagte Marta.",
        "„{}“, so Marta Wrona.",
        "Dann gab Marta zu: „{}“.",
        "Od Marty usłyszałem: „{}”.",
        "„{}” – usłyszałem od Marty.",
        "Jan usłyszał od Marty: „{}”.",
        "I heard from Marta: “{}.”",
        "Jan was told by Marta: “{}.”",
        "Von Marta hörte ich: „{}.“",
        "Odpowiedź Marty była krótka: „{}”.",
        "Marta’s answer was short: “{}.”",
        "Martas Antwort: »{}.«",
        "Marta długo milczała, a potem powiedziała: „{}”.",
        "Marta looked out of the window, then said, “{}.”",
        "Siostra Jana, Marta, mówi: „{}”.",
        "Jan’s sister, Marta, said: “{}.”",
        "W rozmowie z Janem Marta wyznała: „{}”.",
        "“{},” Mrs. Marta Wrona laughed.",
    ],
)
def test_the_named_speaker_must_have_said_it(findings, frame):
    assert findings(frame.format(HERS)) == []
    assert "said by Autor in zapisy/a.md, not by Marta" in findings(frame.format(INTERVIEWERS))[0]
    assert "said by Jan Wrona" in findings(frame.format(BROTHERS))[0]


@pytest.mark.parametrize(
    "text",
    [
        f"Wrona przyznała: „{INTERVIEWERS}”.",
        f"Henryk Zieliński przyznał: „{HERS}”.",
        f"Marta przyznała: „{INTERVIEWERS} […] {HERS}”.",
        "Marta mówi: „Dzwon wisiał na drugim brzegu”.",
        "„To był” – mówi Marta – „trudny rok”.",
    ],
)
def test_a_surname_a_name_from_the_canon_and_each_part_count(findings, text):
    assert "said by" in findings(text)[0]


@pytest.mark.parametrize(
    "text",
    [
        f"Powiedziałem Marcie: „{INTERVIEWERS}”.",
        f"Rozmawiając z Martą powiedziałem: „{INTERVIEWERS}”.",
        f"Marta usłyszała: „{INTERVIEWERS}”.",
        f"Od Marty wracałem, gdy usłyszałem: „{BROTHERS}”.",
        f"Nie usłyszałem od Marty: „{BROTHERS}”.",
        f"I never heard from Marta, only from her brother: “{BROTHERS}.”",
        f"Marta’s answer led to my next remark: “{INTERVIEWERS}.”",
        f"Marta milczała, a potem powiedziałem: „{INTERVIEWERS}”.",
        f"Marta milczała, a potem brat powiedział: „{BROTHERS}”.",
        f"Marta milczała, a potem powiedział Jan: „{BROTHERS}”.",
        f"Marta wyszła, brat westchnął, a potem powiedział: „{BROTHERS}”.",
        f"Marta left and her brother sat down, then said, “{BROTHERS}.”",
        f"W rozmowie z Martą Wrona powiedziałem: „{INTERVIEWERS}”.",
        f"Marta czytała napis: „{BROTHERS}”.",
        f"Brat Marty powiedział: „{BROTHERS}”.",
        f"Marta pamięta, że brat powiedział: „{BROTHERS}”.",
        f"Marta powtórzyła słowa Jana: „{BROTHERS}”.",
        f"Marta odpowiedziała na pytanie „{INTERVIEWERS}?”.",
        f"„{INTERVIEWERS}”. Marta przyznała mi rację.",
        f"„{INTERVIEWERS}?” Marta odpowiedziała: „{HERS}”.",
        f"„{BROTHERS}” – mówi Jan. „{HERS}” – dodaje Marta.",
        f"I told Marta, “{INTERVIEWERS}.”",
        f"“{INTERVIEWERS},” I said to Marta.",
        f"Marta was asked: “{INTERVIEWERS}?”",
        f"Marta’s brother said, “{BROTHERS}.”",
        f"Marta looked up and I said, “{INTERVIEWERS}.”",
        f"“{INTERVIEWERS}.” Marta said nothing.",
        f"Ich fragte Marta: „{INTERVIEWERS}?“",
        f"Wrona powiedział: „{BROTHERS}”.",
        "Marta mówi: „Rzeka stanęła dopiero w styczniu”.",
        "Marta would say, “The river keeps no promises.”",
        "Marta mawiała: „rzeka na nas poczeka”.",
        "Henryk Zieliński radził: „zostańcie tutaj do wiosny”.",
        "Marta mówi: „Krowa kosztowała tyle co zegar”.",
        "Marta mówi: „Wstawaliśmy wszyscy o czwartej”.",
    ],
)
def test_listeners_reported_speech_and_nameless_transcripts_raise_no_alarm(findings, text):
    assert findings(text) == []


@pytest.mark.parametrize("text", ["Marta przyznała: „Zabiłam go”.", "“I hated him,” said Marta."])
def test_a_short_sentence_given_to_a_known_person_is_checked(findings, text):
    assert "not in the transcripts" in findings(text)[0]
    assert findings(text, settings="quotes: {min_words: 8}") == []


@pytest.mark.parametrize(
    "text",
    [
        "Marta mówi: „Prom chodził”.",
        "Marta nazywała go „starym niedźwiedziem”.",
        "Marta wspomina „Pana Tadeusza”.",
        "Tytuł: „Stary prom”",
    ],
)
def test_short_titles_and_nicknames_are_still_no_quotations(findings, text):
    assert findings(text) == []


def test_a_full_name_may_open_a_sentence_of_the_canon(job):
    sources = SOURCES | {"kanon/osoby.md": "Prom zatonął. Marta Lis to widziała."}
    assert list(check(job(sources, f"Pani Lis mówi: „{HERS}”."))) == []
    assert "said by Autor" in next(check(job(sources, f"Pani Lis mówi: „{INTERVIEWERS}”.")))


def test_an_old_quotation_is_refused_when_it_is_given_to_another(findings):
    assert findings(f"Jan mówi: „{HERS}”.", before=f"Marta mówi: „{HERS}”.")
