"""Every marked text has a Polish and a German translation that fits it."""

import re
from collections import defaultdict

import pytest
from babel.messages.plurals import get_plural

from covey.translation import TRANSLATED
from tests.support import catalogues

pytestmark = pytest.mark.parametrize("code", TRANSLATED)


def forms(text):
    return list(text) if isinstance(text, tuple | list) else [text]


def placeholders(text):
    return set(re.findall(r"%\(\w+\)[sd]|\{\w+\}|</?\w+", text))


def test_none_is_missing_and_none_is_left_over(code):
    wanted = {(message.context, message.id) for message in catalogues.marked() if message.id}
    known = {(message.context, message.id) for message, _ in catalogues.translated(code)}
    assert wanted - known == set()
    assert known - wanted == set()


def test_each_has_all_its_plural_forms_and_placeholders(code):
    for message, file in catalogues.translated(code):
        originals, translations = forms(message.id), forms(message.string)
        assert len(translations) == (get_plural(code).num_plurals if message.pluralizable else 1), (file, message.id)
        assert all(translations) and not message.fuzzy, (file, message.id)
        assert placeholders(translations[-1]) == placeholders(originals[-1]), (file, message.id)
        assert all(placeholders(each) <= placeholders(originals[-1]) for each in translations), (file, message.id)


def test_no_text_is_translated_in_two_ways(code):
    ways = defaultdict(dict)
    for message, file in catalogues.translated(code):
        ways[message.context, message.id][tuple(forms(message.string))] = file
    assert {text: found for text, found in ways.items() if len(found) > 1} == {}
