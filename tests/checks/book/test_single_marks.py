import pytest

from covey.checks.quotes import check

SOURCES = {"zapisy/a.md": "Marta: We didn't take the boys' boat across.\n"}


@pytest.mark.parametrize("marks", ["‘{}’", "'{}'", "‚{}‘", "‚{}’", "›{}‹", "‹{}›"])
@pytest.mark.parametrize("frame", ["She said: {}", "It was {} and no more.", "{}, she said of the girls' one."])
def test_single_marks_make_a_quotation(job, marks, frame):
    def findings(said):
        return list(check(job(SOURCES, frame.format(marks.format(said)))))

    assert findings("We didn’t take the boys’ boat across") == []
    assert "not in the transcripts" in findings("We didn’t take the boys’ boat away.")[0]
    assert "not in the transcripts" in findings("I set fire to the ferry myself")[0]


@pytest.mark.parametrize(
    "text",
    [
        "The boys' boat and the girls' oars weren't where O'Brien's men had left them.",
        "In the '60s we played rock 'n' roll at the Millers' place, 'cause nobody was lookin' for us.",
        "'Tis a long way to the river, and 'twas longer in my parents' day.",
        "‘Twas the year that we gave ‘em the last of the horses’ oats.",
        "Her ‘friends’ came on Sunday to see the boys’ mother and her 'art'.",
        "The 'ouse was cold and we were goin' home.",
        "So geht's nicht, das war 'ne lange Nacht in Hans' altem Haus.",
        "Czytał Joyce'a i Kennedy’ego przy desce 5' na 3' w roku '68.",
        "Menu › Plik › Zapisz jako nowy plik ‹ wstecz",
    ],
)
def test_apostrophes_and_scare_quotes_do_not(job, text):
    assert list(check(job(SOURCES, text))) == []


@pytest.mark.parametrize(("marks", "refused"), [("[«»]", False), ('["‘’"]', True), ("[«», ›‹]", True)])
def test_the_author_chooses_whether_they_count(job, marks, refused):
    findings = list(check(job(SOURCES, "‘Come in and sit down.’", settings=f"quotes: {{marks: {marks}}}")))
    assert bool(findings) is refused
