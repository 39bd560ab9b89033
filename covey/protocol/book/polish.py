"""How Polish names inflect. Everything here is in lower case."""

import re
from typing import NamedTuple

_CLUSTERS = {"łł": "lle", "st": "ście", "zd": "ździe", "sł": "śle", "sn": "śnie", "zn": "źnie", "ch": "sze"}
_SOFTENED = _CLUSTERS | {"t": "cie", "d": "dzie", "r": "rze", "ł": "le", "k": "ce", "g": "dze"}
"""The end of a stem, and what the dative or locative makes of it: Marta, Marcie."""
_BEFORE_VOWEL = {"ń": "ni", "ś": "si", "ć": "ci", "dź": "dzi", "ź": "zi"}
_SOFT_TOWNS = {town: town + "i" for town in ("wrocław", "radom", "bytom", "oświęcim")}
_IRREGULAR = _SOFT_TOWNS | {
    "niemen": "niemn",
    "kwiecień": "kwietni",
    "kozioł": "kozł",
    "orzeł": "orł",
    "marzec": "marc",
    "karzeł": "karł",
}
_VOWELS = "aąeęioóuy"

_ADJECTIVE = ("ego", "emu", "ej", "e")
_FAMILY = ("owie", "ów", "om", "ami", "ach", "owa", "owej", "ową", "ówna", "ówny", "ównie", "ównę", "ówną")
_MASCULINE = ("a", "u", "owi", *_FAMILY)
_ENDINGS = (*_ADJECTIVE, *_MASCULINE, "", "y", "i", "ę", "ą", "o", "em", "m", "ch", "mi", "ym", "ych", "ymi")


def _swap(stem: str, table: dict[str, str]) -> str:
    return next((stem[: -len(end)] + new for end, new in table.items() if stem.endswith(end)), stem)


def _locative(stem: str) -> set[str]:
    if stem.endswith(tuple("bfmnpswzv")) and not stem.endswith(("sz", "cz", "rz", "dz")):
        return {stem + "ie", _swap(stem, _SOFTENED)} - {stem}
    return {_swap(stem, _SOFTENED)} - {stem}


def _oblique(name: str) -> set[str]:
    """The stems that take the endings of a name that ends in a consonant: Marek, Mark-; Kraków, Krakow-."""
    found = {_swap(name, _BEFORE_VOWEL), _swap(name, _IRREGULAR)}
    head = name[:-2]
    vowel = name[-2:-1]
    last = name[-1:]
    if vowel == "e" and last in "kcłlrń" and any(letter in _VOWELS for letter in head.removesuffix("i")):
        soft = _swap(head, {after: plain for plain, after in _BEFORE_VOWEL.items()})
        found |= {_swap(stem + last, _BEFORE_VOWEL) for stem in (soft.removesuffix("i"), head.removesuffix("i"))}
    if vowel in ("ó", "ą"):
        found.add(_swap(head + {"ó": "o", "ą": "ę"}[vowel] + last, _BEFORE_VOWEL))
    return found | {stem + "i" for stem in found if stem.endswith("ęb")}


def forms(name: str) -> set[str]:
    """The forms of a name given in the nominative, with those for the spouse and the family."""
    if len(name) < 3:
        return {name}
    if name.endswith(("ski", "cki", "dzki", "ska", "cka", "dzka")):
        stem = name[:-1]
        found = {stem + end for end in ("i", "iego", "iemu", "im", "ich", "imi", "a", "iej", "ą", "ie")}
        return found | {stem[:-1] + "cy", stem[:-2] + "ccy"} | (_feminine(stem) if name.endswith("a") else set())
    if name.endswith("a"):
        return {name, name[:-1] + "ej"} | _feminine(name[:-1])
    if name.endswith("o"):
        return {name, name[:-1] + "em", name[:-1] + "iem"} | _feminine(name[:-1]) | {name[:-1] + e for e in _MASCULINE}
    if name.endswith(("y", "i")):
        stem = name.removesuffix("y")
        return {name + end for end in ("", "m", "ch", "mi")} | {stem + end for end in (*_ADJECTIVE, "a", "ą")}
    if name.endswith("e"):
        return {name + end for end in ("", "go", "mu", "m")} | {name[:-1] + end for end in ("", "ach", "ami", "om")}
    found = {name}
    for stem in _oblique(name):
        velar = stem.endswith(("k", "g"))
        found |= {stem + end for end in (*_MASCULINE, *(("iem", "i") if velar else ("em", "y")))}
        if not velar:
            found |= _locative(stem)
    return found


def _feminine(stem: str) -> set[str]:
    found = {stem + end for end in ("y", "i", "ę", "ą", "o", *_FAMILY)} | _locative(stem)
    if stem.endswith("i"):
        found |= {stem, stem + "u"}
    if stem.endswith(("j", "l")):
        found |= {stem + "u", stem.removesuffix("j") + "i"}
    return found


def stems(word: str) -> set[str]:
    """Every stem that a word in an unknown case may have. Two forms of one name share at least one."""
    found = {word.removesuffix(end) for end in _ENDINGS} | {word.removesuffix(end) for end in ("iem", "ie")}
    found |= {word[: -len(soft)] + hard for hard, soft in _SOFTENED.items() if word.endswith(soft)}
    if word.endswith("cy"):
        found.add(word[:-2] + "k")
    found |= _oblique(word)
    return {short for stem in found if len(short := stem.rstrip("ij")) >= 2}


class Declension(NamedTuple):
    """A name in its seven cases, from the nominative to the vocative."""

    own: tuple[str, ...]
    spouse: tuple[str, ...]
    family: tuple[str, ...]

    @property
    def forms(self) -> tuple[str, ...]:
        """The same place holds the same case for every name."""
        return (*self.own, *self.spouse, *self.family)


def _with(stem: str, endings: str) -> tuple[str, ...]:
    return tuple(stem + ending for ending in endings.split())


def declension(name: str) -> Declension:
    """The likeliest form for each case of a name given in the nominative, where `forms` gives all that it may have."""
    unchanged = (name,) * 7
    if name.endswith(("ski", "cki", "dzki", "ska", "cka", "dzka")):
        stem = name[:-1]
        he = _with(stem, "i iego iemu iego im im i")
        she = _with(stem, "a iej iej ą ą iej a")
        they = stem[:-1] + "cy"
        family = (they, *_with(stem, "ich im ich imi ich"), they)
        return Declension(he, she, family) if name.endswith("i") else Declension(she, he, family)
    if len(name) < 3 or name.endswith(("e", "u")):
        return Declension(unchanged, unchanged, unchanged)
    if name.endswith(("y", "i")):
        stem = name.removesuffix("y")
        own = (name, *_with(stem, "ego emu ego"), name + "m", name + "m", name)
        return Declension(own, unchanged, (name, *_with(name, "ch m ch mi ch"), name))
    if name.endswith(("owa", "ówna")):
        return Declension(_with(name[:-1], "a ej ej ą ą ej a"), unchanged, unchanged)
    stem = name[:-1] if name.endswith(("a", "o")) else _likeliest_stem(name)
    family = _with(stem, "owie ów om ów ami ach owie")
    if name.endswith(("a", "o")):
        soft = stem.removesuffix("j") + "i" if stem[-2:-1] in _VOWELS else stem + "i"
        if stem.endswith("i"):
            soft = stem if stem.endswith(("si", "ci", "zi", "ni")) else stem + "i"
        genitive = soft if stem.endswith(("i", "j", "l", "k", "g")) else stem + "y"
        dative = max(_locative(stem), key=_is_softened, default=genitive)
        own = (name, genitive, dative, stem + "ę", stem + "ą", dative, stem + "o")
        return Declension(own, unchanged, family)
    is_velar = stem.endswith(("k", "g"))
    hard = set() if stem.endswith(("k", "g", "ch")) else _locative(stem)
    locative = max(hard, key=_is_softened, default=stem + "u")
    own = (name, *_with(stem, "a owi a"), stem + ("iem" if is_velar else "em"), locative, locative)
    return Declension(own, unchanged, family)


def _is_softened(form: str) -> bool:
    return form.endswith(tuple(_CLUSTERS.values()))


def _likeliest_stem(name: str) -> str:
    if name.endswith(("ek", "ec", "eł", "ów", "ąb", "ander", *_IRREGULAR)):
        return min(_oblique(name) - {name}, key=lambda stem: (stem.endswith("ęb"), len(stem), stem), default=name)
    return _swap(name, _BEFORE_VOWEL)


def nominatives(word: str) -> set[str]:
    """What a word in an unknown case may be a form of, itself included."""
    hidden_vowel = {stem[:-1] + vowel + stem[-1] for stem in stems(word) for vowel in ("e", "ie")}
    long_vowel = {stem[:-2] + "ów" for stem in stems(word) if stem.endswith("ow")}
    guesses = {stem + ending for stem in stems(word) for ending in ("", "a", "o", "i", "y", "e", "ia", "ja")}
    borrowed = {word[:-1] + "a"} if word.endswith(("ii", "ei")) else set()  # Pomponii, Poppei
    return {word} | borrowed | {guess for guess in guesses | hidden_vowel | long_vowel if word in declension(guess).own}


def family_names(word: str) -> set[str]:
    """The surname behind a form for the family, the wife or the daughter: Niechcic, of Niechciców."""
    found = {word.removesuffix(ending) for ending in ("owie", "ów", "owa", "owej", "ówna")} - {word}
    if word.endswith("ka") and word[-3:-2] not in _VOWELS:  # as villagers call a wife: Misztolka
        found.add(word[:-2])
    return {name for name in found if len(name) >= 5}


def _possessives(name: str) -> set[str]:
    """Karolowy, Jankowe, Jagusiną."""
    stem = name.rstrip("ao")
    his = {form for each in _oblique(stem) for form in _with(each, "owy owe owego owemu owym owych owę owna")}
    if name.endswith("a"):
        return his | set(_with(stem.removesuffix("i"), "in ina iną inej ine inego inym inych"))
    return his | set(_with(stem, "in ina"))


def _adjectives(name: str) -> set[str]:
    """Those that differ from the name by little more than an ending: Krzyżak, Krzyżacka."""
    return forms(name[:-1] + "cki") if name.endswith(("ak", "ik", "ok")) else set()


def derivatives(name: str) -> set[str]:
    """Pet names, possessives and rarer endings, which may be one letter from a form: Lorka, Karolowy, Leonie."""
    stem = name.rstrip("ao")
    if name.endswith("a"):
        root = re.sub("(?:k|ci|usi|uni|si|ni)$", "", stem)
        related = [*_with(root, "a ia ka cia sia zia usia unia"), *_with(stem, "ia ka"), stem.removesuffix("i") + "ka"]
        if stem.endswith("t"):
            related.append(stem[:-1] + "cia")
        if stem.endswith("ig"):
            related += _with(stem[:-1], "sia nia")
    else:
        root = re.sub("(?:ek|ik|uś|i|y)$", "", stem)
        related = [*_with(root, "ek ik io uś"), stem + "ek", root if len(root) > 4 else name]
        if name.endswith(("ik", "ś")):
            related.append(_swap(root, _BEFORE_VOWEL).removesuffix("i") + "iek")
        if name.endswith("ał"):
            related.append(name[:-1] + "ś")
    if name.endswith(("śka", "ćka", "ńka", "źka")):  # it may be a form of a man's name: Luśka, of Lusiek
        related.append(_swap(name[:-2], _BEFORE_VOWEL) + "ek")
    found = {form for each in related for form in declension(each).own}
    found |= {each[:-1] + "u" for each in related if each.endswith("ia")}  # the vocative: Heleniu
    found |= {form for each in related if each.endswith("ska") for form in _with(each[:-1], "i ę o")}  # Tereskę
    found |= _possessives(name) | _adjectives(name)
    if name.endswith(tuple(_BEFORE_VOWEL)):  # it may be feminine: Prypecią
        found.add(_swap(name, _BEFORE_VOWEL) + "ą")
    if name.endswith(("ow", "ew")):
        found |= set(_with(name, "ej ą"))
    if name.endswith("iec"):
        found |= set(declension(name[:-3] + "ka").own)
    if stem.endswith(("i", "j", "l", "c", "cz", "sz", "rz")):
        found.add(stem + "e")
    if name.endswith("anin"):
        found |= {name[:-2], *_with(name[:-2], "ie om ami ach ów")}
    if name.endswith("e"):
        found |= set(_with(name[:-1], "a u y em"))
    if name.endswith("o"):  # Otto, Ottona
        found |= set(declension(name + "n").own)
    if name.endswith("ia"):  # it may be a form of a man's name: Bodzia, of Bodzio
        found |= set(_with(stem, "em owi"))
    if name.endswith("li"):
        found |= set(_with(name[:-1], "ego emu"))
    return found
