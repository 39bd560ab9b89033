"""A PDF that is read in several calls has its text extracted once."""

from covey.runtimes.api import media
from tests.support.sources import pdf


def test_the_pages_are_extracted_again_only_if_the_file_has_changed():
    extracted = []

    def text_of(data):
        return media.pdf_text("letter.pdf", data, check=lambda: extracted.append(1))

    letter = pdf(["The ferry left"], ["at dawn"])
    assert text_of(letter) == text_of(letter) == "[Page 1]\nThe ferry left\n[Page 2]\nat dawn\n"
    assert len(extracted) == 2
    assert text_of(pdf(["The ferry sank"])) == "[Page 1]\nThe ferry sank\n"
