"""A quotation keeps the words that reverse or limit it."""

import pytest

from covey.checks.quotes import check


@pytest.fixture
def findings(job):
    return lambda said, text, **options: list(check(job({"zapisy/a.md": f"Marta: {said}\n"}, text, **options)))


@pytest.mark.parametrize(
    ("said", "text", "word"),
    [
        ("Nigdy nie byłam szczęśliwa w tym domu.", "Powiedziała: „byłam szczęśliwa w tym domu”.", "nigdy"),
        ("Nigdy nie byłam szczęśliwa w tym domu.", "Czuła się „szczęśliwa w tym domu”.", "nigdy"),
        ("Nigdy nie byłam szczęśliwa w tym domu.", "Nie kryła, że „byłam szczęśliwa w tym domu”.", "nigdy"),
        ("Nigdy nie byłam, yyy, szczęśliwa w tym domu.", "„szczęśliwa w tym domu”", "nigdy"),
        ("Nigdy nie [płacze]\nMarta: byłam szczęśliwa w tym domu.", "„byłam szczęśliwa w tym domu”", "nigdy"),
        ("Nie sądzę, żeby ojciec wziął te pieniądze.", "„ojciec wziął te pieniądze”", "nie"),
        ("Prawie utonęłam wtedy w tej rzece.", "„Utonęłam wtedy w tej rzece”", "prawie"),
        ("Prawie nigdy nie pił przy dzieciach.", "„nigdy nie pił przy dzieciach”", "prawie"),
        ("Nikt nie przyszedł na ten pogrzeb.", "„[Ojciec] nie przyszedł na ten pogrzeb”", "nikt"),
        ("Gdybym miała za co, wyjechałabym z tego miasta.", "„wyjechałabym z tego miasta”", "gdybym"),
        ("Byłam szczęśliwa w tym domu, ale tylko przez rok.", "„Byłam szczęśliwa w tym domu”", "tylko"),
        ("Sprzedam ten dom synowi, chyba że wyjedzie.", "„Sprzedam ten dom synowi”", "chyba że"),
        ("On podobno spalił tę stodołę.", "„On […] spalił tę stodołę”", "podobno"),
        ("Wtedy byłam nieszczęśliwa w tym domu.", "„Wtedy byłam [szczęśliwa] w tym domu”", "nieszczęśliwa"),
        ("Czy ja kochałam tego człowieka? Nie.", "„Ja kochałam tego człowieka”.", "czy"),
        ("They treated us as though we had stolen the boat.", "“we had stolen the boat”", "as though"),
        ("We had very little money that winter.", "“We had […] money that winter”", "very little"),
        ("There was no money.", "“There was […] money”", "no"),
        ("It was anything but a happy old house.", "“a happy old house”", "anything but"),
        ("I was, never once, happy there.", "“I was […] happy there”", "never"),
        ("He paid us for the work only once.", "“He paid us for the work.” Only she knew.", "only"),
        ("I was never happy in that house.", "# Never\n\n“happy in that house”", "never"),
        ("I was never happy there.", "“I was,” she smiled, “happy there.”", "never"),
        ("Nobody ever saw.", "“[Everybody] saw”", "nobody"),
        ("Nobody ever saw the boat go down.", "“[Everybody] saw the boat go down”", "nobody"),
        ("I didn’t want to sell the farm.", "“I [did] want to sell the farm”", "didn't"),
        ("I didn't, you know, want to sell the farm.", "She did “want to sell the farm”.", "didn't"),
        ("I was not, as people say, happy in that house.", "“happy in that house”", "not"),
        ("I never, ever wanted to sell the farm.", "“wanted to sell the farm”", "never"),
        ("I didn't... want to sell the farm.", "“want to sell the farm”", "didn't"),
        ("I don't think that he took the money.", "“he took the money”", "don't"),
        ("I never told Mr. Hale about the second boat.", "“about the second boat”", "never"),
        ("We almost lost the farm that year.", "“We … lost the farm that year”", "almost"),
        ("I will sell the farm if he dies.", "“I will sell the farm.”", "if"),
        ("If the bank calls, I will sell the farm.", "“I will sell the farm.”", "if"),
        ("He paid us for the work only once.", "“He paid us for the work […]”", "only"),
        ("We crossed the river without a boat.", "“We crossed the river [in] a boat”", "without"),
        ("We crossed the river without a boat.", "“We crossed the river [in a boat]”", "without"),
        ("We crossed without a boat that night.", "“We crossed [in a boat] that night”", "without"),
        ("I was unhappy in that old house.", "“[happy] in that old house”", "unhappy"),
        ("I was never happy there.", "“I was,” she said, “happy there.”", "never"),
        ("Ja nie byłam tam szczęśliwa.", "„Ja” – mówi Marta – „byłam tam szczęśliwa”.", "nie"),
        ("Ich habe ihn nie geliebt.", "»Ich habe ihn«, sagte sie, »geliebt.«", "nie"),
        ("Ich habe ihn nie geliebt.", "„Ich habe ihn – sagte sie – […] geliebt“", "nie"),
        ("Ich liebte diesen Mann überhaupt nicht.", "„Ich liebte diesen Mann“", "nicht"),
        ("Ich liebte diesen Mann, ehrlich gesagt, nicht.", "„Ich liebte diesen Mann“", "nicht"),
        ("Wir hatten damals keinen Hunger.", "„Wir hatten damals [großen] Hunger“", "keinen"),
        ("Ich wäre fast in dem Fluss ertrunken.", "„in dem Fluss ertrunken“", "fast"),
        ("Ich glaube nicht, dass er das Geld hatte.", "„er das Geld hatte“", "nicht"),
    ],
)
def test_a_dropped_word_is_named(findings, said, text, word):
    assert f"`{word}`" in findings(said, text)[0]


@pytest.mark.parametrize("added", ["nigdy", "prawie", "only", "no", "hardly", "didn't", "keine", "if", "fast"])
def test_brackets_add_no_such_word(findings, added):
    assert findings("Marta Wrona Tczew Wisła.", f"„Marta Wrona [{added}] Tczew Wisła”")


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("No i wtedy sąsiad zajrzał do nas.", "„wtedy sąsiad zajrzał do nas”"),
        ("No byłam szczęśliwa w tym domu.", "„byłam szczęśliwa w tym domu”"),
        ("Nie, byłam szczęśliwa w tym domu, nie?", "„byłam szczęśliwa w tym domu”"),
        ("Nigdy nie byłam szczęśliwa w tym domu.", "Nigdy nie była „szczęśliwa w tym domu”."),
        ("Nigdy nie byłam szczęśliwa w tym domu.", "„Nie byłam szczęśliwa w tym domu”"),
        ("Nie mieliśmy nic, ale byłam szczęśliwa w tym domu.", "„byłam szczęśliwa w tym domu”"),
        ("Bez słowa wyszedł z domu nad ranem.", "„wyszedł z domu nad ranem”"),
        ("Ojciec, który nigdy nie pił, wrócił nad ranem.", "„Ojciec […] wrócił nad ranem”"),
        ("Nie wrócił na noc. Potem wrócił na noc do domu.", "„wrócił na noc do domu”"),
        ("No one wanted it when everything went to ruin.", "“everything went to ruin”"),
        ("Nie pamiętam. Czy ojciec sprzedał ten młyn?", "Nie pamięta, czy „ojciec sprzedał ten młyn”."),
        ("We had a little house by the river.", "“We had a […] house by the river”"),
        ("He drove the old van too fast.", "“He drove the old van”"),
        ("No, I was happy in that house. Not that it lasted.", "“I was happy in that house.”"),
        ("We had no money but we were happy there.", "“we were happy there”"),
        ("I married a quiet man who never drank.", "“I married a quiet man”"),
        ("We left at dawn. Nobody saw us. It was cold.", "“We left at dawn. […] It was cold.”"),
        ("We stayed a few days in the old mill.", "“We stayed […] in the old mill”"),
        ("I don't think that he took the money.", "She did not think that “he took the money”."),
        ("I will sell the farm if he dies.", "“I will sell the farm” if he dies, she warned."),
        ("I was never happy there.", "“I was never,” she said, “happy there.”"),
        ("It was cold that year. We left at dawn.", "“We left at dawn,” she said. “It was cold that year.”"),
        ("Das war ein schöner Sommer, nicht wahr?", "„Das war ein schöner Sommer“"),
        ("Wir hatten ein Haus und keiner störte uns.", "„Wir hatten ein Haus“"),
        ("Ich liebte diesen Mann nicht.", "„Ich liebte diesen Mann“, sagte sie, „nicht.“"),
    ],
)
def test_a_fair_cut_passes(findings, said, text):
    assert findings(said, text) == []


def test_the_passage_is_shown_with_the_dropped_word(findings):
    said = "Nigdy nie byłam szczęśliwa w tym domu."
    assert findings(said, "„byłam szczęśliwa w tym domu”")[1] == f"  closest, zapisy/a.md:1: {said}"


def test_an_old_quotation_is_refused_when_the_narrator_drops_its_negation(findings):
    said = "I was never happy in that house."
    before = "She was never “happy in that house”."
    assert findings(said, "She was “happy in that house”.", before=before)
    assert findings(said, "So she was “happy in that house”.", before="She was “happy in that house”.") == []
