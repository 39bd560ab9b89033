"""With thousands of the author's statements, the quotes check reads few of them and judges as with all."""

from dataclasses import replace

import msgspec
import pytest

from covey.checks import quotes
from covey.checks.book import fidelity

BOOK = {"zapisy/1.md": "Marta: Poszłam wtedy do młyna po chleb.\n", "kanon/poprawki.md": "- Zofia → Aleksandra\n"}
SAID = {f"words/{number}.yaml": f"Uwaga numer {number}." for number in range(300)} | {
    "words/a.yaml": "Most stał tam jeszcze po powodzi. Nie byłam tam wtedy szczęśliwa.",
    "words/b.yaml": "Zofia szła z nami nad rzekę.",
}


@pytest.mark.parametrize(
    ("text", "passes", "reads_all"),
    [
        ("„Poszłam wtedy do młyna po chleb”", True, False),
        ("„Most stał tam jeszcze po powodzi”", True, False),
        ("„Aleksandra szła z nami nad rzekę”", True, True),
        ("„byłam tam wtedy szczęśliwa”", False, True),
        ("„Tego nikt nigdy nie powiedział”", False, True),
    ],
)
def test_the_verdict_is_the_same(job, monkeypatch, text, passes, reads_all):
    sizes = []
    read = fidelity.Transcripts
    monkeypatch.setattr(
        fidelity, "Transcripts", lambda texts, correct: sizes.append(len(texts)) or read(texts, correct)
    )
    asked = job(BOOK, text)
    findings = list(quotes.check(replace(asked, settings=msgspec.structs.replace(asked.settings, said=SAID))))
    assert (not findings, max(sizes) > 300) == (passes, reads_all)
