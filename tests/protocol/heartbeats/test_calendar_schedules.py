from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

import pytest

from covey.protocol.heartbeats.entry import BeatChain
from covey.protocol.heartbeats.heartbeat_file import parse

WARSAW = ZoneInfo("Europe/Warsaw")


def only(line):
    (entry,), problems = parse(line.encode())
    assert not problems
    return entry


def firings(line, start, count, zone=UTC):
    entry, moment, found = only(line), datetime.fromisoformat(f"2027-{start}Z"), []
    for _ in range(count):
        moment = entry.schedule.after(moment, zone)
        moment = entry.window.open_from(moment, zone) if entry.window else moment
        found.append(f"{moment:%m-%dT%H:%M}")
    return " ".join(found)


SCHEDULES = {
    "01-29T09:00 02-01T09:00 02-02T09:00": [
        "every: weekday at 9",
        "every: weekdays at 9am",
        "weekdays: 09:00",
        "daily: 09:00 Mon-Fri",
        "daily: 09:00 days: Monday to Friday",
        "cron: `0 9 * * 1-5`",
        "werktags: um 9 Uhr",
        "täglich: Mo–Fr 9.00",
        "co: dzień roboczy o 9",
        "codziennie: od poniedziałku do piątku o 9:00",
    ],
    "02-01T22:00 02-04T22:00 02-08T22:00": [
        "weekly: Mon, Thu 10pm",
        "every: Monday and Thursday night at 10",
        "jeden: Mo, Do 22:00",
        "wöchentlich: montags und donnerstags um 22 Uhr",
        "co: poniedziałek i czwartek 22:00",
    ],
    "01-30T12:00 02-06T12:00 02-13T12:00": ["co: so 12:00", "every: Saturday at noon", "alle: um 12 am Samstag"],
    "02-01T09:00 02-15T09:00 03-01T09:00": [
        "monthly: 1st and 15th at 9",
        "monthly: 1, 15 09:00",
        "every: month on the 1st and 15th at 09:00",
        "daily: 09:00 days: 1, 15",
        "monatlich: am 1. und 15. um 9",
        "co: miesiąc 1-go i 15-go o 9",
    ],
    "01-31T18:00 02-28T18:00 03-31T18:00": ["monthly: 31 18:00", "monthly: last day 18:00", "cron: 0 18 L * *"],
    "01-29T16:00 02-26T16:00 03-26T16:00": [
        "every: last Friday of the month 16:00",
        "co-miesiąc: ostatni piątek o 16",
    ],
    "02-01T08:00 03-01T08:00 04-01T08:00": ["monthly: first working day 8:00", "monatlich: erster Werktag 8 Uhr"],
    "01-29T08:00 01-29T16:00 01-30T08:00": ["daily: at 9 and 17 Europe/Warsaw", "cron: 0 9,17 * * * Europe/Warsaw"],
    "01-30T00:00 01-30T20:00 01-31T16:00": ["every: 20h on weekends", "co: 20h dni: sob, nd"],
    "01-29T22:00 01-30T02:00 02-05T22:00": ["every: 4h days: Fri only-between: 22:00-06:00"],
}


@pytest.mark.parametrize(("schedule", "fired"), [(each, fired) for fired, lines in SCHEDULES.items() for each in lines])
def test_days_of_the_week_and_of_the_month(schedule, fired):
    assert firings(f"- {schedule} titel: A", "01-29T00:00", 3) == fired


@pytest.mark.parametrize(
    ("schedule", "start", "fired"),
    [
        ("weekly: Sunday 02:30", "03-27T00:00", "03-28T01:30 04-04T00:30"),
        ("weekly: Sunday 02:30", "10-30T00:00", "10-31T00:30 11-07T01:30"),
        ("cron: 30 2 * * *", "03-27T12:00", "03-28T01:00 03-29T00:30"),
        ("cron: 30 2 * * *", "10-30T12:00", "10-31T00:30 11-01T01:30"),
        ("cron: 30 2 * * *", "10-31T01:10", "11-01T01:30 11-02T01:30"),
        ("cron: @hourly", "10-30T23:30", "10-31T00:00 10-31T01:00"),
        ("weekly: Monday 00:30", "01-29T00:00", "01-31T23:30 02-07T23:30"),
    ],
)
def test_days_are_local_and_a_change_of_the_clocks_fires_once(schedule, start, fired):
    assert firings(f"{schedule} title: A", start, 2, WARSAW) == fired


@pytest.mark.parametrize(
    ("schedule", "said"),
    [
        ("every: Monday", "no time of day"),
        ("every: weekday night", "no time of day"),
        ("every: weekday night at 2", "unclear"),
        ("every: second Monday 09:00", "unclear"),
        ("every: other Monday 09:00", "`other`"),
        ("every: 2 weeks on Monday 09:00", "not a duration"),
        ("every: 2 days at 09:00", "not a duration"),
        ("every: 3 Mondays 09:00", "not a duration"),
        ("every: week at 09:00", "which day of the week"),
        ("weekly: 09:00", "which day of the week"),
        ("weekly: Mondy 09:00", "`mondy`"),
        ("monthly: 09:00", "which day of the month"),
        ("monthly: 32nd 09:00", "does not have"),
        ("monthly: 6th Monday 09:00", "does not have"),
        ("weekly: Monday 09:00 days: Friday", "already"),
        ("cron: 0 9 * *", "five fields"),
        ("cron: 0 0 9 * * MON", "five fields"),
        ("cron: 0 25 * * *", "bad hour"),
        ("cron: 0 9 30 2 *", "day-of-month"),
        ("daily: 22:00 until: 07:00", "no `chain:`"),
        ("daily: 22:00 chain: a until: morning", "not a time of day"),
        ("weekdays: at 9 and 5", "05:00 or 5pm"),
        ("weekdays: 9am chain: a until: 5", "05:00 or 5pm"),
        ("daily: 22:00 chain: a budget: lots", "not a budget"),
        ("daily: 22:00 chain: a role: b", "both"),
    ],
)
def test_an_unclear_schedule_is_refused(schedule, said):
    entries, (problem,) = parse(f"- {schedule} title: A".encode())
    assert not entries and said in str(problem)


@pytest.mark.parametrize(
    "line",
    [
        "every: weekday 22:00 title: A task: B chain: a, b until: 7 rounds: 9 budget: $5",
        "werktags: 22:00 kette: a, b bis: 7 Uhr runden: 9 budget: $5 titel: A aufgabe: B",
        "cron: 0 22 * * 1-5 tytuł: A łańcuch: a, b do: 07:00 rundy: 9 budżet: $5 zadanie: B",
    ],
)
def test_a_chain_and_its_limits(line):
    entry = only(line)
    assert (entry.title, entry.task, entry.chain) == ("A", "B", BeatChain("a, b", time(7), 9, "$5"))


@pytest.mark.parametrize(
    "text",
    ["Check the supply chain: is it whole?", "Mind the budget: 5 a day", "Look at cron: all jobs", "Work on: it"],
)
def test_ordinary_words_in_a_task_stay_text(text):
    entry = only(f"daily: 09:00 title: A task: {text}")
    assert (entry.task, entry.needs_newest_format) == (text, False)


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("- Every 30 minutes: sort the post", 1, "`- every: 30 minutes title: sort the post`"),
        ("- every: 1h title: A\n- Weekdays at 9: report", 2, "`- every: Weekdays at 9 title: report`"),
        ("Co godzinę sprawdź pocztę", 1, "never runs"),
        ("- **Jeden Montag** Bericht schreiben", 1, "never runs"),
        ("# Heartbeat\n\n- [ ] Look at the mail\n- [ ] Look at the calendar", 3, "nothing runs"),
        ("Please look at the mail twice a day.", 1, "nothing runs"),
    ],
)
def test_prose_that_asks_for_recurring_work_is_pointed_out(text, line, said):
    (problem,) = parse(text.encode()).problems
    assert str(problem).startswith(f"HEARTBEAT.md:{line}: ") and said in str(problem)


@pytest.mark.parametrize(
    "text", ["# Add daily jobs below", "Nothing yet.", "Every morning we want a report.\n- daily: 09:00 title: Report"]
)
def test_other_prose_is_left_in_peace(text):
    assert not parse(text.encode()).problems


def test_a_title_may_resemble_a_key_but_a_limit_is_not_lost_in_it():
    assert only("daily: 09:00 title: Supply chains: a review").title == "Supply chains: a review"
    for limit in ("day: Monday", "days: wekdays", "until: 7", "chain: a untill: 7"):
        assert not parse(f"daily: 09:00 title: A {limit}".encode()).entries
