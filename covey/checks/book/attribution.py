"""Whom the narrator names as the speaker of a quotation."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from covey.checks.book.languages import PRONOUNS, TITLES, Qualifier, qualifier, speech_verbs, word_set

_TOKEN = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*|[,:;–—()]")
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|dr|ks))(?<!\bMrs)(?<!\b[Pp]rof)[.!?…;]|\n[ \t>]*\n")
_NAME = r"[^\W\d_a-ząćęłńóśźżäöü][\w-]*(?: [^\W\d_a-ząćęłńóśźżäöü][\w-]*){0,2}"
_TITLE = rf"(?:(?i:{'|'.join(sorted(TITLES))})\.? )?"
_SOURCE = re.compile(
    r"\b(?i:według|wedle|zdaniem|słow(?:a|ami|ach)|słów|relacj[aięą]|wspomnieni(?:e|a|ach|u)|opowieści|wypowied(?:ź|zi)"
    r"|according to|words of|to quote|laut|worten? von)"
    rf" {_TITLE}({_NAME})(?![\w'’])"
    rf"|({_NAME})(?:['’]s?)? (?:own |eigenen )?(?:words|Worten?|zufolge)\b"
)
_HEARD = r"(?:u?słysz\w+|heard|hört?e|erfuhr)(?: ich| wir)?"
_LINK = r"(?: (?:był[ao]?|jest|brzmi\w*|was|is|war|ist|lautete?)(?: \w+){0,2})?"
_HEARD_FROM = re.compile(
    rf"\b(?:(?i:{_HEARD} (?:od|from|von)|told by) {_TITLE}({_NAME})|(?i:od|von) {_TITLE}({_NAME}) {_HEARD}"
    rf"|(?i:odpowiedź) {_TITLE}({_NAME}){_LINK}|({_NAME})(?:['’]s?)? (?:answer|reply|Antwort){_LINK})[\s:,]*\Z"
)
"""A speaker who is not the subject, with nothing more said: "Od Marty usłyszałem:", "Marta's answer was short:"."""
_THEN = re.compile(r"(?:,? (?:a potem|i potem|po czym|a w końcu|and then)|, then) \Z")
_FIRST_PERSON = ("łem", "łam")
_PUNCTUATION = frozenset(",:;–—()")
_POLISH_PREPOSITIONS = word_set("do od o z u dla przez")
_PREPOSITIONS = _POLISH_PREPOSITIONS | word_set("of to with for about from by at von zu mit für über an bei panią")
_BETWEEN = word_set("was is been being wurde wird została został że that dass who which który która me him her them")
"""Between a name and a verb, these show that the name is not who speaks."""
_AND = word_set("and i und")
_OTHERS_WORDS = re.compile(r"pytani\w+|questions?|fragen?|słow\w+|words|worte|nothing|nic|nichts")
_ADDRESSING = re.compile(r"told|tells?|ask(?:s|ed)?|answer(?:s|ed)?|fragte?|remember(?:s|ed)?|recall(?:s|ed)?")
"""In English and German, a name after these may be their object."""
_RECEIVING = re.compile(r"hear|listen|read|learn|słysz|słuch|czyta|dowie|hört|\bl(?:as|iest)\b|erfuhr|erfährt")
_BARE_TAG = re.compile(
    rf"[ ,–—]*(?:{_TITLE}(?P<first>{_NAME}) [a-z]+ed|(?P<verb>[^\W\dA-Z]+)(?: si(?:ę|ch))? (?P<second>{_NAME})"
    r"|(?:[Ss]?[Hh]e|I) [a-z]+ed|[a-zäöüß]+te (?:er|sie|ich)|\w+ła?(?: się)?)[ ,–—]*"
)
"""A tag known by its shape, whatever the verb: "Marta laughed", "– śmieje się Marta", "lächelte sie"."""
_ASKING = re.compile(r"ask|frag|pyta")


class Attribution(NamedTuple):
    name: tuple[str, ...]
    """Capitalised words in lower case. The first may be just the first word of a sentence."""
    inflected: bool = False
    """If false, only the nominative names the speaker: Marta is not who speaks in "powiedział Marcie"."""
    other_name: tuple[str, ...] = ()
    """Who speaks if `name` turns out to be nobody's, as in "Potem powiedziała Marta"."""


def is_dialogue_tag(between: str) -> bool:
    """Whether the text between two quotations only interrupts one sentence, as `, she said, ` does."""
    tokens = [token.lower() for token in _TOKEN.findall(between)]
    said = [token for token in tokens if token not in _PUNCTUATION]
    verbs = speech_verbs(said)
    if not verbs and _bare_tag(between):
        verbs = [0]
    if _SENTENCE_END.search(between) or len(said) > 12 or len(verbs) != 1 or verbs[0] > 3:
        return False
    if verbs[0] and said[0] in ("and", "but", "a", "ale", "und", "aber", "or", "then", "potem", "dann"):
        return False
    return tokens[-1] in ",–—" and not {"and", "und", "or", "a"}.intersection(said[-1:])


def attribution(before: str, quotation: str, after: str) -> Attribution | None:
    """From the narrator's words on each side, as far as the next quotation."""
    return _named_before(before) or _named_after(quotation, after)


def carries_over(between: str) -> bool:
    """Whether the same person goes on after `, said Marta. `."""
    tag = between.rstrip(" –—*_")
    return tag.endswith(".") and is_dialogue_tag(tag[:-1] + ",") and not _ASKING.search(tag)


def named(text: str) -> Attribution | None:
    """The name that a label or a credit line begins with."""
    found = re.match(rf"\W*({_NAME})[*_]*\s*(?:[,:()]|\.?\s*\Z)", text)
    return Attribution(tuple(found[1].lower().split())) if found else None


def _named_before(before: str) -> Attribution | None:
    text = before.rstrip(" \n>*_") if before.rstrip(" \n>*_").endswith(":") else before
    sentence = _SENTENCE_END.split(text)[-1]
    tokens = _TOKEN.findall(sentence)
    lower = [token.lower() for token in tokens]
    verbs = speech_verbs(lower)
    heard = _heard_from(sentence)
    if heard:
        return heard
    sources = list(_SOURCE.finditer(sentence))
    if sources:
        rest = [token.lower() for token in _TOKEN.findall(sentence[sources[-1].end() :])]
        if len(rest) <= 6 and not speech_verbs(rest):
            return _source(sources[-1])
    if not verbs:
        return _before_colon(sentence, tokens)
    rest = lower[verbs[-1] + 1 :]
    if len(rest) > 8 or any(_OTHERS_WORDS.fullmatch(word) for word in rest):
        return None
    return _subject(tokens, verbs[-1])


def _named_after(quotation: str, after: str) -> Attribution | None:
    if re.match(r"[\s.]*\(|[ .]*\n?[ >]*[–—][^\n.]{1,60}(?:\n|\Z)", after):
        credit = named(after.lstrip(" .").partition("\n\n")[0].strip().partition("\n")[0])
        if credit:
            return credit
    sentence = _SENTENCE_END.split(after)[0]
    tokens = _TOKEN.findall(sentence)
    set_off = bool(tokens) and tokens[0] in _PUNCTUATION
    while tokens and tokens[0] in _PUNCTUATION:
        del tokens[0]
    if not tokens or tokens[-1] == ":":  # it introduces the next quotation
        return None
    source = _SOURCE.match(sentence.lstrip(" ,–—(").removeprefix("in ").removeprefix("to "))
    if source:
        return _source(source)
    heard = _heard_from(sentence) if len(tokens) <= 5 and set_off else None
    if heard:
        return heard
    lower = [token.lower() for token in tokens]
    if lower[0] == "so" and _name_at(tokens, 1):
        return Attribution(_name_at(tokens, 1))
    verbs = speech_verbs(lower[:8])
    bare = _bare_tag(sentence) if set_off or quotation.endswith(",") else None
    if bare and not verbs and (bare["first"] or bare["second"]):
        return Attribution(tuple((bare["first"] or bare["second"]).lower().split()))
    if not verbs or lower[0] in ("and", "but", "a", "ale", "und", "aber", "when", "gdy", "kiedy", "na"):
        return None
    after_verb = lower[verbs[0] + 1 :]
    if _PUNCTUATION.intersection(lower[: verbs[0]]) or (after_verb and _OTHERS_WORDS.fullmatch(after_verb[0])):
        return None
    end = quotation.rstrip("*_")[-1:]
    is_finished = end == "." or (end == "?" and not _ASKING.search(lower[verbs[0]]))
    if is_finished and tokens[0][0].isupper() and not set_off and lower[0] != "so":  # a new sentence
        return None
    return _subject(tokens, verbs[0])


def _bare_tag(text: str) -> re.Match[str] | None:
    found = _BARE_TAG.fullmatch(text)
    if not found or _RECEIVING.search(text) or (found["verb"] and len(found["verb"]) < 5):
        return None
    return found


def _before_colon(sentence: str, tokens: Sequence[str]) -> Attribution | None:
    """A colon does for a verb of speaking in a short sentence about one person: "Marta nie kryła:"."""
    name = _name_at(tokens, 0)
    rest = tokens[len(name) : -1]
    if not name or tokens[-1] != ":" or len(rest) > 4 or _RECEIVING.search(sentence):
        return None
    if name[0] in _PREPOSITIONS or any(_OTHERS_WORDS.fullmatch(word) or word in _PUNCTUATION for word in rest):
        return None
    return Attribution(name)


def _source(found: re.Match[str]) -> Attribution:
    name = next(group for group in found.groups() if group)
    return Attribution(tuple(name.lower().split()), inflected=True)


def _heard_from(sentence: str) -> Attribution | None:
    found = _HEARD_FROM.search(sentence)
    if not found or any(qualifier(word) is Qualifier.NEGATION for word in _TOKEN.findall(sentence.lower())):
        return None
    return _source(found)


def _name_at(tokens: Sequence[str], start: int) -> tuple[str, ...]:
    """The capitalised words from there on, without titles."""
    name: list[str] = []
    for token in tokens[start:]:
        if token.lower() in TITLES and not name:
            continue
        if not token[0].isupper() or token.lower() in PRONOUNS:
            break
        name.append(token.lower())
    if name and name[-1].endswith(("'s", "’s")):
        return ()
    return tuple(name)


def _subject(tokens: Sequence[str], verb: int) -> Attribution | None:
    """The name that is the verb's subject, before it or after it."""
    lower = [token.lower() for token in tokens]
    if any(qualifier(word) is Qualifier.NEGATION for word in lower[max(0, verb - 1) : verb]):
        return None
    first = _name_before(tokens, verb)
    start = verb + 1
    while start < min(len(lower), verb + 3) and _is_adverb(tokens[start]):
        start += 1
    second = _name_at(tokens, start)
    has_subject = verb > 0 and (lower[verb - 1] in PRONOUNS or _ADDRESSING.fullmatch(lower[verb]))
    if second and not has_subject:
        return Attribution(first, other_name=second)
    apposition = _apposition(tokens, verb)
    return Attribution(first, other_name=apposition) if first or apposition else None


def _apposition(tokens: Sequence[str], verb: int) -> tuple[str, ...]:
    """A name between commas just before the verb: "His sister, Marta, said"."""
    commas = [n for n in range(verb) if tokens[n] == ","]
    if len(commas) < 2 or commas[-1] != verb - 1:
        return ()
    between = tokens[commas[-2] + 1 : verb - 1]
    return _name_at(between, 0) if all(token[0].isupper() for token in between) else ()


def _is_adverb(token: str) -> bool:
    """Or another small word that may stand between a verb and its subject: "wspomina po latach Marta"."""
    if token == "o" or not token.islower() or token in TITLES:
        return False
    return token not in PRONOUNS and token not in _PREPOSITIONS and token not in ("that", "że", "dass", "der", "the")


def _name_before(tokens: Sequence[str], verb: int) -> tuple[str, ...]:
    lower = [token.lower() for token in tokens]
    end = verb
    is_narrator = lower[verb].endswith(_FIRST_PERSON)
    then = _THEN.search(" ".join(lower[:verb]).replace(" ,", ",") + " ")
    if then and not is_narrator and not _name_at(tokens, verb + 1):  # "Marta sat down, then said"
        one_clause = (_PUNCTUATION | _AND | _BETWEEN - {"was"}).isdisjoint(_TOKEN.findall(then.string[: then.start()]))
        return _name_at(tokens, 0) if one_clause else ()
    if verb and tokens[verb - 1] in _AND:  # "Marta sat down and said"
        one_clause = _PUNCTUATION.isdisjoint(lower[: verb - 2]) and {"że", "that", "when"}.isdisjoint(lower[:verb])
        return _name_at(tokens, 0) if one_clause else ()
    if lower[end - 1 : end] == [","] and "," in lower[: end - 1]:  # "Marta, his daughter, said"
        end = max(n for n in range(end - 1) if lower[n] == ",")
    for _ in range(3):
        if end and tokens[end - 1].islower() and lower[end - 1] not in PRONOUNS | _BETWEEN | _AND | {"a", "the"}:
            end -= 1
    start = end
    while start and tokens[start - 1][0].isupper():
        start -= 1
    governed = next((n for n in (start - 1, start) if n >= 0 and lower[n] in _POLISH_PREPOSITIONS), None)
    if governed is not None and end - governed > 2 and not is_narrator:  # "W rozmowie z Janem Marta wyznała"
        return _name_at(tokens[:end], governed + 1)
    if start == end or _PREPOSITIONS.intersection(lower[max(0, start - 1) : start + 1]):
        return ()
    return _name_at(tokens[:end], start)
