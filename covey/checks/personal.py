"""A customer's details: learning them from a ticket, and finding them in what a role writes."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from covey.checks.changes import Hit
from covey.checks.first_names import is_full_name
from covey.checks.forbidden import WORD, Forbidden
from covey.protocol.book.polish import nominatives
from covey.protocol.formats.text import fold, tidy, words

NAME = "name"
EMAIL = "e-mail address"
ADDRESS = "address"
NUMBER = "number"
MASKS = tuple(f"[{what}]" for what in (NAME, EMAIL, ADDRESS, NUMBER))

_CAPITAL = "A-ZÀ-ÖØ-ÞĄĆČĘĚŁŃŇŘŚŠŹŻŽİŞА-ЯЁІΑ-Ω"
_PROPER = rf"[{_CAPITAL}][^\W\d_]{{0,40}}(?:['’-][^\W\d_]{{2,40}}){{0,2}}"
_PERSON = rf"{_PROPER}(?: (?:(?:van|von|de|der|den|da|di) ){{0,2}}{_PROPER}){{0,2}}"
_INTRODUCED = re.compile(
    r"\b(?i:(?:mr|mrs|ms|dr|prof|attn)\b\.?|miss|herrn?|frau|pan(?:i|a|u|ią|em)?|c/o|i am|i['’]m|ich bin|jestem"
    r"|name(?: is| ist| of)?|heiße|nazywam się|nazwisko|holder(?: is)?|(?:konto)?inhaber(?:in)?|behalf of"
    r"|(?:my|our) (?:wife|husband|partner|son|daughter|mother|father|brother|sister|colleague|neighbou?r|boss)(?: is)?"
    r"|mein(?:e[mnr]?)? (?:mann|sohn|tochter|mutter|vater|bruder|schwester|kollege|kollegin)"
    r"|(?:mój|moja) (?:mąż|żona|syn|córka|mama|tata|brat|siostra))"
    rf"[:,]? {{1,3}}({_PERSON})"
)
_SIGNED = re.compile(
    r"(?m)(?:\b(?i:regards|wishes|sincerely|faithfully|cheers|thanks|thank you|best|yours|grüßen?|gruß|mfg"
    rf"|pozdrawiam|pozdrowienia|poważaniem)[,.!]?|^-- ?)\s{{1,8}}({_PERSON})[^\S\n]*(?:$|[,.])"
)
_FULL_NAME = re.compile(rf"\n[^\S\n]*({_PROPER} {_PERSON})[\s,]*\Z")
"""Alone on a text's last line, as in a signature or above a street."""
_TWO_CAPITALS = re.compile(rf"\b(?=({_PROPER}) ({_PROPER}))")
_ADDRESS_FIELD = re.compile(
    r"(?im)^[^\S\n]*(?:(?:home|postal|billing|delivery|shipping) )?(?:address|adres(?: dostawy)?|(?:liefer)?adresse"
    r"|anschrift|street|straße|ulica|city|town|ort|miasto|miejscowość):[^\S\n]*([^\n@:]{3,100})$"
)
"""As a web form sends it."""
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})*\.[^\W\d_]{2,}")
_HOUSE = r"\d{1,5}[a-zA-Z]?(?:[/-]\d{1,4})?\b"
_STREETS = [
    re.compile(pattern)
    for pattern in (
        rf"\b{_HOUSE},? (?P<name>(?:{_PROPER} ){{1,3}}(?:Street|St|Road|Rd|Avenue|Ave|Lane|Ln|Drive|Way|Close|Court"
        r"|Place|Square|Terrace|Boulevard|Blvd|Crescent|Gardens|Row|Walk|Grove|Hill|Mews))\b",
        rf"\b(?P<name>(?:{_PROPER}er |{_PROPER}-?)(?i:stra(?:ß|ss)e|str\.|weg|gasse|allee|platz|damm|ufer|straat|laan))"
        rf" ?{_HOUSE}",
        rf"\b(?i:(?:ul|al|pl|os)\.|ulic[aeyę]|aleja|rue|calle) ?"
        rf"(?P<name>(?:[a-z]{{1,3}} ){{0,2}}{_PERSON})(?: {_HOUSE})?",
        rf"\b(?P<name>Via {_PERSON}),? {_HOUSE}",
        rf"\b(?:na|przy) (?P<name>{_PROPER}ej) {_HOUSE}",
        rf"\b{_HOUSE} (?P<name>[a-z]{{4,20}} (?:street|road|avenue|crescent|terrace))\b",
    )
]
_TOWN_AFTER_STREET = re.compile(rf",?\s{{1,4}}(?:in |w )?(?:(\d{{4,5}}|\d\d-\d{{3}}) )?({_PROPER}(?: {_PROPER})?)\b")
_POSTCODE = re.compile(
    rf"\b(?:[A-Z]{{1,2}}\d[A-Z\d]? \d[A-Z]{{2}}\b"
    rf"|\d\d-\d{{3}}(?= {_PROPER})|(?<=, )[A-Z]{{2}} \d{{5}}\b)"
)
_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?\b")
_DIGITS = re.compile(r"(?<![\w+])[+(]{0,2}\d(?:[ \xa0()/.-]{0,3}\d){3,40}(?!\w)")
_CODE = re.compile(r"\b(?!0x|KB|CVE)[A-Z]{1,5}[-/]?\d[\dA-Z/-]{4,30}\b")
_LABELLED = re.compile(
    r"(?i:\b(?:account|customer|contract|member(?:ship)?|policy|passport|pin|password|passwort|hasło|konto|kunden"
    r"|born|birth|geboren|geburtsdatum|urodzenia|urodzon|dob\b|geb\b|ur\b)[^\W\d]{0,8}\b)"
    r"(?:(?<=\bur)\.|(?<=\bgeb)\.)?[^\d\n.]{0,16}?\b([A-Za-z-]{0,20}\d[\w./-]{2,30})(?<![./-])"
)
_NOT_PERSONAL = re.compile(
    r"(?<![\d.-])(?:(?:19|20)\d\d-[01]\d-[0-3]\d|[0-3]?\d[./-][0-3]?\d[./-](?:19|20)\d\d"  # a date
    r"|(?:0|[1-9]\d?)(?:\.\d{1,5}){1,3}|(?:\d{1,3}\.){3}\d{1,3})(?![.-]?\d)"  # a version or an IP address
)
_INFLECTED = ("ej", "ego", "emu", "owi", "owie", "iem", "ą", "ę")
_FEWEST_DIGITS = 7
"""Of a number that counts as a phone or account number by its looks alone."""
_NO_NAMES = frozenset(
    words("the and via von van der den mr mrs ms dr prof herr frau pan pani not sorry support service services team")
    + words("customer customers care help desk helpdesk info contact office sales web website form shop mail email")
    + words("admin noreply reply no it gmbh ltd inc llc co kontakt biuro sent from hello hi dear thanks regards please")
)


class PersonalDetails(Struct, frozen=True):
    """What is known of the people on one ticket."""

    names: tuple[str, ...] = ()
    """Single words."""
    emails: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()


def _some_numbers(text: str) -> Iterator[re.Match[str]]:
    return _DIGITS.finditer(_NOT_PERSONAL.sub(lambda found: "~" * len(found[0]), text))


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _by_looks(text: str) -> Iterator[Hit]:
    """What is personal whoever's it is, such as the number that a role read off a screenshot."""
    found = [(each, EMAIL) for each in _EMAIL.finditer(text)]
    found += [(each, ADDRESS) for pattern in (*_STREETS, _POSTCODE) for each in pattern.finditer(text)]
    numbers = (*_IBAN.finditer(text), *_some_numbers(text))
    found += [(each, NUMBER) for each in numbers if len(_digits(each[0])) >= _FEWEST_DIGITS]
    return (Hit(each.start(), each.end(), each[0], what) for each, what in found)


def learned(known: PersonalDetails, listed: PersonalDetails, texts: Iterable[str]) -> PersonalDetails:
    """`known` with what the help desk has `listed` about the customer, and with what the ticket's texts give away."""
    posts = [tidy(each).replace("*", "") for each in texts]
    text = "\n\n".join(posts)
    names = [*listed.names, *_INTRODUCED.findall(text), *_SIGNED.findall(text)]
    names += [name for post in posts for name in _FULL_NAME.findall(post.rstrip()[-200:])]
    names += [" ".join(pair) for pair in _TWO_CAPITALS.findall(text) if is_full_name(*pair)]
    emails = [*listed.emails, *_EMAIL.findall(text)]
    addresses = (*listed.places, *_ADDRESS_FIELD.findall(text))
    places = [part.strip() for place in addresses for part in re.split("[,\n]", place)]
    places += [re.sub(rf"^(?:\d\d-\d{{3}}|{_HOUSE}) | {_HOUSE}$", "", place) for place in places]
    numbers = [*listed.numbers, *_LABELLED.findall(text)]
    numbers += [code for code in _CODE.findall(text) if len(_digits(code)) >= 5]
    numbers += [hit.key for hit in _by_looks(text) if hit.what == NUMBER]
    places += _POSTCODE.findall(text)
    for street in (found for pattern in _STREETS for found in pattern.finditer(text)):
        places += [street[0], street["name"]]
        names += _FULL_NAME.findall(text[max(0, street.start() - 200) : street.start()])
        town = _TOWN_AFTER_STREET.match(text, street.end())
        if town:
            places += [town[1] or "", town[2], town[2].split()[0]]
    for email in emails:
        parts = re.split("[._]", email.partition("@")[0])
        if len(parts) > 1:  # as in emily.adams@
            names += [part for part in parts if len(part) > 2]
    single = [word for name in names for word in WORD.findall(tidy(name)) if len(word) > 1]
    return PersonalDetails(
        _together(known.names, single),
        _together(known.emails, emails),
        _together(known.places, [place for place in places if len(place) > 2]),
        _together(known.numbers, [number for number in numbers if len(number) > 3]),
    )


def _together(known: Iterable[str], more: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*known, *(each for each in more if fold(each) not in _NO_NAMES)]))


def _spelled_loosely(value: str) -> str:
    """A pattern for the value with any blanks or dashes between its parts."""
    return r"[\s./-]{0,3}".join(re.escape(part) for part in re.findall(r"[^\W\d_]+|\d+|[@+]", value))


def _in_any_case(names: Iterable[str], allow: Iterable[str]) -> Forbidden:
    """The ticket may have had a Polish name only in an inflected form."""
    found = [nominatives(name.lower()) if name.endswith(_INFLECTED) else {name} for name in names]
    return Forbidden([(name, "") for each in found for name in each], allow)


class DetailFinder:
    def __init__(self, details: PersonalDetails, allow: Iterable[str] = ()) -> None:
        """`allow` holds words that are never taken for a name, such as those of the roles."""
        towns = [place for place in details.places if WORD.fullmatch(place)]
        self._words = _in_any_case(details.names, allow)
        self._towns = _in_any_case(towns, allow)
        self._all_digits = [_digits(number) for number in details.numbers]
        self._patterns: list[tuple[re.Pattern[str], str]] = []
        for what, values in ((EMAIL, details.emails), (ADDRESS, details.places), (NUMBER, details.numbers)):
            spelled = sorted(filter(None, map(_spelled_loosely, values)), key=len, reverse=True)
            if spelled:
                self._patterns.append((re.compile(rf"(?i)(?<![^\W_])(?:{'|'.join(spelled)})(?![^\W_])"), what))
        # A script without capitals may have no blanks between its words either.
        caseless = [name for name in details.names if name.lower() == name.upper()]
        if caseless:
            self._patterns.append((re.compile("|".join(map(re.escape, caseless))), NAME))

    def of_ticket(self, text: str, *, any_case: bool = False) -> Iterator[Hit]:
        """The ticket's own details, also inflected or written another way."""
        yield from (hit._replace(what=NAME) for hit in self._words.scan(text, any_case=any_case))
        yield from (hit._replace(what=ADDRESS) for hit in self._towns.scan(text))
        for pattern, what in self._patterns:
            yield from (Hit(found.start(), found.end(), found[0], what) for found in pattern.finditer(text))
        for found in _some_numbers(text):
            digits = _digits(found[0])
            # A phone number keeps its end, with or without its country and area code.
            if len(digits) >= 6 and any(digits[-_FEWEST_DIGITS:] in known for known in self._all_digits):
                yield Hit(found.start(), found.end(), digits, NUMBER)

    def of_anybody(self, text: str, *, any_case: bool = False) -> Iterator[Hit]:
        yield from self.of_ticket(text, any_case=any_case)
        yield from _by_looks(text)


def masked(text: str, hits: Iterable[Hit]) -> str:
    """Details of one kind that stand side by side, as a first name and a surname do, share one mask."""
    pieces: list[str] = []
    position = 0
    for hit in sorted(hits, key=lambda hit: (hit.start, -hit.end)):
        mask = f"[{hit.what}]"
        between = text[position : hit.start]
        if hit.start >= position and not (pieces and pieces[-1] == mask and between in ("", " ", "-")):
            pieces += [between, mask]
        position = max(position, hit.end)
    return "".join(pieces) + text[position:]
