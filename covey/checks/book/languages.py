"""The Polish, English and German words that the quotes check knows. Everything here is in lower case."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from covey.protocol.speech.verbs import SPEECH_VERB


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


class Qualifier(Enum):
    """What a word does to the sense of the words around it."""

    NEGATION = auto()
    LIMIT = auto()
    DOUBT = auto()
    CONDITION = auto()
    ABSENCE = auto()
    """Negates only the noun after it: "without"."""


class Language(NamedTuple):
    common: frozenset[str]
    """Frequent words that the other two languages lack."""
    qualifiers: dict[str, Qualifier]
    conjunctions: frozenset[str]
    """They open a clause that stands by itself, with or without a comma."""
    subordinators: frozenset[str]
    """They open a clause that the one before may negate, but whose own negation stays inside it."""


def _qualifiers(**words: str) -> dict[str, Qualifier]:
    return {word: Qualifier[kind.upper()] for kind, text in words.items() for word in text.split()}


POLISH = Language(
    word_set("się w z na że jest był była było byłam byłem jak ale tak tam co po od za już tym mnie bo dla wtedy nas"),
    _qualifiers(
        negation="""nie ani nigdy przenigdy nigdzie nikt nikogo nikomu nikim nic niczego niczemu nijak żaden żadna żadne
            żadnego żadnej żadnemu żadną żadnym żadnych żadnymi żadni bynajmniej niezbyt niekoniecznie nieprawda
            nieprawdą niemożliwe niepodobna brak brakowało zabrakło wątpię wątpi zaprzeczam zaprzeczył zaprzeczyła
            udawał udawała udawałam udawałem udawali udawaliśmy""",
        limit="""prawie niemal niemalże omal nieomal tylko jedynie wyłącznie ledwo ledwie zaledwie rzadko mało mniej
            niewiele niewielu nieliczni niektórzy niektóre czasem czasami niekiedy częściowo najwyżej oprócz prócz""",
        doubt="chyba może podobno ponoć rzekomo niby jakoby prawdopodobnie przypuszczalnie pewnie zapewne raczej",
        condition="""jeśli jeżeli jeśliby jeżeliby gdyby gdybym gdybyś gdybyśmy gdybyście jakby jakbym jakbyś jakbyśmy
            warunkiem""",
        absence="bez beze zamiast",
    ),
    word_set("i a ale bo więc lecz ponieważ oraz zatem"),
    word_set("że iż żeby żebym żebyś żebyśmy aby abym by bym czy"),
)
ENGLISH = Language(
    word_set("the and of that it is you he she we they were had have there this with for my at but in be been"),
    _qualifiers(
        negation="""no not never nobody noone none nothing nowhere neither nor cannot dont didnt doesnt isnt wasnt
            werent arent hasnt havent hadnt couldnt wouldnt shouldnt cant wont aint ne'er unable unlikely untrue
            impossible deny denies denied doubt doubted refuse refused pretend pretended""",
        limit="""almost nearly only hardly barely scarcely rarely seldom sometimes occasionally partly
            few less except""",
        doubt="maybe perhaps probably possibly allegedly supposedly apparently reportedly presumably might",
        condition="if unless whether",
        absence="without non instead",
    ),
    word_set("and but because although though whereas"),
    word_set("that who which where when while until since"),
)
GERMAN = Language(
    word_set("der die das und ich ist wir sie er es ein eine den dem zu mit war hat habe hatte ihn mir mich sich auf"),
    _qualifiers(
        negation="""nicht nichts nie niemals nimmer nimmermehr niemand niemanden niemandem nirgends nirgendwo kein keine
            keinen keinem keiner keines keins keinerlei keineswegs keinesfalls weder nix unmöglich bezweifle
            bestreite bestritt""",
        limit="fast beinahe beinah nahezu nur bloß lediglich kaum selten manchmal teilweise höchstens wenige außer",
        doubt="vielleicht angeblich wahrscheinlich vermutlich möglicherweise womöglich anscheinend scheinbar eventuell",
        condition="wenn falls sofern ob",
        absence="ohne statt anstatt",
    ),
    word_set("und sondern weil obwohl"),
    word_set("dass daß"),
)
LANGUAGES = (POLISH, ENGLISH, GERMAN)
_POLISH_LETTER = re.compile("[ąćęłńśźż]")


def languages_of(words: Sequence[str]) -> list[Language]:
    """The language of the words, or several if they do not tell. "No" negates in English, but not in Polish."""
    votes = [sum(1 for word in words if word in language.common) for language in LANGUAGES]
    votes[LANGUAGES.index(POLISH)] += sum(1 for word in words if _POLISH_LETTER.search(word)) // 2
    return [language for language, count in zip(LANGUAGES, votes, strict=True) if count == max(votes)]


def code_of(text: str) -> str:
    """The code of the language that a whole text is most likely in."""
    words = Counter(text.lower().split())
    known = {"en": ENGLISH, "pl": POLISH, "de": GERMAN}
    return max(known, key=lambda code: sum(words[word] for word in known[code].common))


def qualifier(word: str, languages: Sequence[Language] = LANGUAGES) -> Qualifier | None:
    if word.endswith("n't"):
        return Qualifier.NEGATION
    bare = word.partition("'")[0] if word.endswith(("'s", "'d", "'ll")) else word
    # Only these are ordinary words in another of the languages. Any other counts in mixed speech too.
    for language in languages if bare in ("no", "nor", "fast", "falls", "cant", "non", "ob") else LANGUAGES:
        if bare in language.qualifiers:
            return language.qualifiers[bare]
    return None


_PARTICLES = {
    **dict.fromkeys(("put", "puts"), "it"),
    **dict.fromkeys(("went", "goes"), "on"),
    **dict.fromkeys(("gab", "gibt"), "zu"),
    **dict.fromkeys(("fuhr", "fährt"), "fort"),
    **dict.fromkeys(("räumt", "räumte"), "ein"),
}


def speech_verbs(words: Sequence[str]) -> list[int]:
    """Where the verbs of speaking are. Some are one only with their particle: "went on", "gab zu"."""
    return [
        n
        for n, word in enumerate(words)
        if SPEECH_VERB.fullmatch(word) and (word not in _PARTICLES or _PARTICLES[word] in words[n + 1 : n + 5])
    ]


PRONOUNS = word_set("i we you he she it they there ja my ty on ona oni one ich wir du er sie es man")
TITLES = word_set("pan pani pana panią panu mr mrs ms miss dr prof herr frau ks ksiądz doktor profesor sir")
ABBREVIATIONS = word_set("mr mrs ms dr prof st ks św ul np tzw ok hr fr bzw ca nr")
