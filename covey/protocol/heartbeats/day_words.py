"""Days and times of day as a schedule names them, in English, German and Polish. All words are folded."""

import re
from calendar import monthrange
from datetime import date, time
from typing import NamedTuple

from covey.protocol.formats.text import fold
from covey.protocol.formats.times import parse_clock

LAST = -1
_WORKING_DAYS = frozenset(range(5))
_ALL_DAYS = frozenset(range(7))


class Days(NamedTuple):
    """Days of the week; or, with `places`, certain ones among them in each month."""

    weekdays: frozenset[int] = _ALL_DAYS
    """Monday is 0."""
    places: frozenset[int] = frozenset()
    """Counted from 1, or `LAST`. With all weekdays, these are the days of the month."""

    def includes(self, day: date) -> bool:
        if day.weekday() not in self.weekdays:
            return False
        if not self.places:
            return True
        month = (day.replace(day=number) for number in range(1, monthrange(day.year, day.month)[1] + 1))
        counted = [each for each in month if each.weekday() in self.weekdays]
        is_last = day == counted[-1]
        if is_last and self.weekdays == _ALL_DAYS and max(self.places) > day.day:  # the 31st, in a shorter month
            return True
        return counted.index(day) + 1 in self.places or (is_last and LAST in self.places)


class DayWords(NamedTuple):
    """One language's words, as regular expressions."""

    weekdays: str
    """Seven, from Monday on, with spaces between."""
    ordinals: str
    """Five, from the first on, with spaces between."""
    last: str
    working_day: str
    weekend: str
    month: str
    to: str
    at: str
    evening: str
    noon: str
    midnight: str
    clock_suffix: str
    filler: str


ENGLISH = DayWords(
    weekdays="mon(days?)? tue(s|sdays?)? wed(nesdays?)? thu(rs?|rsdays?)? fri(days?)? sat(urdays?)? sun(days?)?",
    ordinals="first second third fourth fifth",
    last="last|end",
    working_day="(week|work|working|business) ?days?",
    weekend="weekends?",
    month="month(ly)?",
    to="to|through|thru",
    at="at",
    evening="(night|evening|afternoon)s?",
    noon="noon",
    midnight="midnight",
    clock_suffix="am|pm|o'clock",
    filler="every|each|on|the|of|and|in|from|days?|daily|week(ly)?|mornings?",
)
GERMAN = DayWords(
    weekdays="mo(ntag[se]?)? di(enstag[se]?)? mi(ttwoch[se]?)? do(nnerstag[se]?)? fr(eitag[se]?)? "
    "sa(mstag[se]?)?|sonnabends? so(nntag[se]?)?",
    ordinals="erste[nrm]? zweite[nrm]? dritte[nrm]? vierte[nrm]? f(u|ue)nfte[nrm]?",
    last="letzte[nrm]?|ende",
    working_day="(werk|wochen|arbeits)tag(s|en?)?",
    weekend="wochenenden?",
    month="monat(s|lich)?",
    to="bis",
    at="um",
    evening="nachts?|abends?|nachmittags?",
    noon="mittags?",
    midnight="mitternacht",
    clock_suffix="uhr",
    filler="jede[nrsm]?|alle|immer|a[mn]|de[nsr]|im|und|von|tag(e|en)?|t(a|ae)glich|woche|w(o|oe)chentlich|morgens?",
)
POLISH = DayWords(
    weekdays="pn|pon|poniedzial(ek|k[iu]) wt|wtor(ek|k[iu]) sr|srod[aey] czw?|czwart(ek|k[iu]) pt|piat(ek|k[iu]) "
    "sob?|sb|sobot[aey] ndz?|niedz|niedziel[aei]",
    ordinals="pierwsz(y|a|ego) drug(i|a|iego) trzeci(a|ego)? czwart(y|a|ego) piat(y|a|ego)",
    last="ostatni(a|ego)?|koniec",
    working_day="robocz(y|e|ego)|powszedni(e|ego)?",
    weekend="weekendy?",
    month="miesiac[au]?|(co)?miesiecznie",
    to="do",
    at="o|godz|godzinie",
    evening="nocy?|wieczor(em)?",
    noon="poludnie",
    midnight="polnocy?",
    clock_suffix="h",
    filler="co|we?|na|od|i|oraz|kazd(y|a|ego)|dni[a]?|dzien|codziennie|tydzien|tygodni[au]|rano",
)
LANGUAGES = (ENGLISH, GERMAN, POLISH)


class DaysAndTimes(NamedTuple):
    days: Days
    clocks: tuple[time, ...]


def read(text: str, language: DayWords, *, monthly: bool = False) -> DaysAndTimes:
    """The words may be of another language than the line's, which only decides where two would fit."""
    errors = []
    for words in dict.fromkeys((language, *LANGUAGES)):
        try:
            return _Phrase(text, words, monthly).read()
        except _UnknownWord as error:
            errors.append(error)
    raise min(errors, key=lambda error: error.words_left)


def may_be_afternoon(typed: str, earlier: time) -> bool:
    """As the 5 in "9 and 5" or "at 9, until 5"."""
    return bool(re.fullmatch(r"[1-9]", typed)) and int(typed) < earlier.hour <= 12


class _UnknownWord(ValueError):
    def __init__(self, word: str, words_left: int) -> None:
        super().__init__(f"`{word[:40]}` is not a time of day such as 07:00, or a day such as Monday or the 1st")
        self.words_left = words_left


class _Phrase:
    """Reads the words one by one."""

    def __init__(self, text: str, language: DayWords, monthly: bool) -> None:
        self.text = text
        self.language = language
        joined = re.sub(r"\b(week|work|working|business) (?=day)", r"\1", fold(text))
        joined = re.sub(r"(?<=\d)(st|nd|rd|th|-?go)\b", ".", joined)
        self.words: list[str] = re.findall(r"\d+[:.]\d+|\d+\.?|[^\W\d]+(?:'clock)?|[^\s,.&+/]", joined)
        self.monthly = monthly
        self.is_evening = False
        self.expects_clock = False
        self.weekdays: set[int] = set()
        self.places: set[int] = set()
        self.clocks: list[time] = []

    def take(self, pattern: str) -> str:
        """The next word, if it fits."""
        return self.words.pop(0) if self.words and re.fullmatch(pattern, self.words[0]) else ""

    def take_one_of(self, patterns: str) -> int | None:
        """The place of the pattern that the next word fits."""
        return next((place for place, pattern in enumerate(patterns.split()) if self.take(pattern)), None)

    def read(self) -> DaysAndTimes:
        while self.words:
            if not (self.read_time() or self.read_day() or self.take(self.language.filler)):
                raise _UnknownWord(self.words[0], len(self.words))
        return DaysAndTimes(self.days(), tuple(sorted({self.in_evening(clock) for clock in self.clocks})))

    def read_time(self) -> bool:
        language = self.language
        if self.take(language.at):
            self.expects_clock = True
        elif self.take(language.evening):
            self.is_evening = True
        elif self.take(language.noon):
            self.clocks.append(time(12))
        elif self.take(language.midnight):
            self.clocks.append(time(0))
        elif self.is_at_clock():
            self.clocks.append(self.take_clock())
        else:
            return False
        return True

    def is_at_clock(self) -> bool:
        word, following, *_ = (*self.words, "")
        if not word.isdecimal():
            return bool(re.fullmatch(r"\d+[:.]\d+", word))
        has_month = self.monthly or any(re.fullmatch(self.language.month, each) for each in self.words)
        return self.expects_clock or not has_month or bool(re.fullmatch(self.language.clock_suffix, following))

    def take_clock(self) -> time:
        word = self.words.pop(0)
        clock = parse_clock(f"{word}:00" if word.isdecimal() else word)
        half = self.take(self.language.clock_suffix)
        if half == "am" and clock.hour == 12:
            return clock.replace(hour=0)
        if half == "pm" and clock.hour < 12:
            return clock.replace(hour=clock.hour + 12)
        if self.clocks and not half and may_be_afternoon(word, self.clocks[-1]):
            raise ValueError(f"the time in `{self.text[:40]}` is unclear; write it as {clock:%H:%M} or {word}pm")
        return clock

    def in_evening(self, clock: time) -> time:
        if not self.is_evening or clock.hour > 12:
            return clock
        if not 6 <= clock.hour < 12:
            raise ValueError(f"the time in `{self.text[:40]}` is unclear; give only the day and a 24-hour time")
        return clock.replace(hour=clock.hour + 12)

    def read_day(self) -> bool:
        language = self.language
        weekday = self.take_one_of(language.weekdays)
        ordinal = self.take_one_of(language.ordinals) if weekday is None else None
        if weekday is not None:
            self.weekdays |= self.range_from(weekday)
        elif ordinal is not None:
            self.places.add(ordinal + 1)
        elif self.take(language.last):
            self.places.add(LAST)
        elif self.take(language.working_day):
            self.weekdays |= _WORKING_DAYS
        elif self.take(language.weekend):
            self.weekdays |= _ALL_DAYS - _WORKING_DAYS
        elif self.take(language.month):
            self.monthly = True
        elif re.fullmatch(r"\d{1,9}\.?", self.words[0]):
            self.places.add(int(self.words.pop(0).rstrip(".")))
        else:
            return False
        self.expects_clock = False
        return True

    def range_from(self, first: int) -> set[int]:
        if not self.take(f"[-‐-―−]|{self.language.to}"):
            return {first}
        last = self.take_one_of(self.language.weekdays)
        if last is None:
            raise _UnknownWord(self.text, len(self.words))
        return {(first + step) % 7 for step in range((last - first) % 7 + 1)}

    def days(self) -> Days:
        shown = f"`{self.text[:40]}`"
        weekdays = frozenset(self.weekdays) or _ALL_DAYS
        if self.places and not self.monthly:  # "every second Monday" may mean every two weeks
            raise ValueError(f"{shown} is unclear; for a day of each month, use `monthly:`")
        if self.monthly and not self.places:
            raise ValueError(f"{shown} does not say which day of the month, such as 1st, last day or first Monday")
        if self.places and len(weekdays) > 1 and weekdays not in (_WORKING_DAYS, _ALL_DAYS):
            raise ValueError(f"{shown} counts several weekdays; give each a line of its own")
        most = {1: 5, 5: 20, 7: 31}.get(len(weekdays), 0)
        if any(place != LAST and not 1 <= place <= most for place in self.places):
            raise ValueError(f"{shown} names a day that a month does not have")
        return Days(weekdays, frozenset(self.places))
