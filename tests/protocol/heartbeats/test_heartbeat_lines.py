import unicodedata
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from covey.protocol.heartbeats.entry import Heartbeat
from covey.protocol.heartbeats.heartbeat_file import parse
from covey.protocol.heartbeats.schedule import AtTimes, Every, Window

BERLIN = ZoneInfo("Europe/Berlin")
KEYS = [
    ("alle", "täglich", "titel", "aufgabe", "nur-wenn", "nur-zwischen", "rolle"),
    ("alle", "taeglich", "titel", "aufgabe", "nur-wenn", "nur-zwischen", "rolle"),
    ("every", "daily", "title", "task", "only-if", "only-between", "role"),
    ("co", "codziennie", "tytuł", "zadanie", "tylko-gdy", "tylko-między", "rola"),
]


def only(text):
    entries, problems = parse(text.encode())
    assert not problems
    (entry,) = entries
    return entry


def minutes(count):
    return Every(timedelta(minutes=count))


def test_the_lines_that_people_bring_work_as_they_are():
    assert parse(
        """- alle: 30m titel: Posteingang aufgabe: Neue Tickets sichten
- täglich: 09:00 titel: Bericht aufgabe: Gestern zusammenfassen
- alle: 5m nur-wenn: email nur-zwischen: 08:00-18:00 Europe/Berlin titel: Postfach
""".encode()
    ) == (
        (
            Heartbeat(1, minutes(30), "Posteingang", "Neue Tickets sichten"),
            Heartbeat(2, AtTimes((time(9),)), "Bericht", "Gestern zusammenfassen"),
            Heartbeat(3, minutes(5), "Postfach", probe="email", window=Window(time(8), time(18), BERLIN)),
        ),
        (),
    )


@pytest.mark.parametrize(("text", "length"), [("90s", 1.5), ("1h30m", 90), ("1.5h", 90), ("7d", 10080), ("5 Min", 5)])
def test_intervals(text, length):
    assert only(f"every: {text} title: A").schedule == minutes(length)


PHRASES = st.lists(st.sampled_from(["Żółw", "prüfen", "a.md", "(x)", "note:", "#1", "http://a/title:b"]), min_size=1)


@given(st.data(), st.sampled_from(KEYS), PHRASES.map(" ".join), PHRASES.map(" ".join), st.booleans())
def test_any_order_language_and_way_of_typing_means_the_same(data, keys, title, task, daily):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    values = ["1h", "7:05", title, task, "url:http://a/b?c=d:e", pick("22:00-06:00", "22:00 – 6:00"), "piszący"]
    parts = []
    for n, value in enumerate(values):
        key = keys[n] if n < 2 else pick(keys[n], KEYS[0][n])
        parts.append(pick(str.lower, str.upper, str.title)(key) + pick(": ", ":", ":\xa0", ":\t", " : ") + value)
    del parts[not daily]
    line = pick("", "- ", "* ", "  -  ", "1. ", "- [ ] ") + pick(" ", "  ").join(data.draw(st.permutations(parts)))
    text = unicodedata.normalize(pick("NFC", "NFD"), pick("", "\ufeff") + line + pick("", "\n", " \r\n", "\r"))
    schedule = AtTimes((time(7, 5),)) if daily else minutes(60)
    window = Window(time(22), time(6))
    assert only(text) == Heartbeat(1, schedule, title, task, "piszący", "url", "http://a/b?c=d:e", window)


PIECES = [*(f"{key}:" for keys in KEYS for key in keys), "5m", "0s", "09:00", "08:00-09:00", "-", "../x", "\0", "**"]


@given(st.lists(st.sampled_from(PIECES) | st.text("aż :/-.9", max_size=6), max_size=10).map(" ".join))
def test_no_line_disturbs_its_neighbours(line):
    entries, problems = parse(f"every: 1h title: A\n{line}\nevery: 2h title: B".encode())
    assert [entry.title for entry in entries if entry.line != 2] == ["A", "B"]
    assert len(entries) + len(problems) <= 3
    assert all(str(problem).startswith("HEARTBEAT.md:2: ") for problem in problems)


@pytest.mark.parametrize(
    ("line", "task"),
    [
        ("alle: 1h titel: A aufgabe: Lies daily: 09:00 und title: B", "Lies daily: 09:00 und title: B"),
        ("titel: A aufgabe: Lies daily: 09:00 alle: 1h", "Lies daily: 09:00"),
        ("every: 1h title: A task: Check the title: is it right?", "Check the title: is it right?"),
        ("co: 1h tytuł: A zadanie: Sprawdź co: nowe task: x", "Sprawdź co: nowe task: x"),
        ("**every:** 1h **title:** A **task**: Read <!-- later: more -->", "Read"),
    ],
)
def test_words_in_a_task_that_look_like_keys_stay_text(line, task):
    assert only(line) == Heartbeat(1, minutes(60), "A", task)


def test_prose_headings_comments_and_fences_are_no_entries():
    text = """# every: 1h title: Heading
Title: my heartbeats
Note: the title: key is required
Write lines such as every: 1h title: Example
- Use `every:` and `title:`.
<!--
- every: 1h title: Commented
-->
```
- every: 1h title: Fenced
```
"""
    assert parse(text.encode()) == ((), ())


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("- every: 30 title: A", "not a duration"),
        ("- every: 0s title: A", "above zero"),
        ("- every: 5ms title: A", "shortest"),
        ("- daily: 25:00 title: A", "not a time of day"),
        ("- every: 5m", "no title"),
        ("- every: 5m title:", "no title"),
        ("- title: A", "no schedule"),
        ("\x1b[1mevery: 5m title: A", "no schedule"),
        ("evry: 5m title: A", "no schedule"),
        ("- every 5m title: A", "no schedule"),
        ("- Inbox every: 5m title: A", "belongs to no key"),
        ("- every: 5m title: A daily: 09:00", "repeats"),
        ("- every: 5m title: A task: B every: 1h", "repeats"),
        ("- every: 5m title: A only-if: test -f x", "not one word"),
        ("- every: 5m title: A only-if: ../x", "not one word"),
        ("- every: 5m title: A only-if:", "not one word"),
        ("- every: 5m title: A only-between: 8-18", "not a time of day"),
        ("- every: 5m title: A only-between: 08:00-08:00", "ends when it starts"),
        ("- every: 5m title: A only-between: 08:00-18:00 Mars/Base", "not a time zone"),
        ("- every: 5m title: A only_if: email", "`only_if:`"),
        ("- every: 5m title: A only-betwen: 08:00-18:00", "`only-betwen:`"),
        ("- alle: 5m titel: A only-if: email", "`only-if:`"),
        pytest.param("- every: 5m title: " + "A " * 500_000, "longer than", id="long"),
        ("```", "never ends"),
    ],
)
def test_a_bad_line_is_reported_with_its_number(line, said):
    (entry,), (problem,) = parse(f"every: 1h title: Good\n\n{line}\n".encode())
    assert entry.title == "Good"
    assert str(problem).startswith("HEARTBEAT.md:3: ") and said in str(problem)


@pytest.mark.parametrize(
    ("window", "moment", "opens"),
    [
        ("08:00-18:00", "01-04T08:00", "01-04T08:00"),
        ("08:00-18:00", "01-04T18:00", "01-05T08:00"),
        ("08:00-24:00", "01-04T23:59", "01-04T23:59"),
        ("22:00-06:00", "01-04T05:59", "01-04T05:59"),
        ("22:00-06:00", "01-04T06:00", "01-04T22:00"),
        ("08:00-18:00 europe/berlin", "07-04T16:00", "07-05T06:00"),
        ("02:15-02:45 Europe/Berlin", "03-27T12:00", "03-29T00:15"),
    ],
)
def test_windows(window, moment, opens):
    moment, opens = (datetime.fromisoformat(f"2027-{each}Z") for each in (moment, opens))
    assert Window.parse(window).open_from(moment, UTC) == opens
