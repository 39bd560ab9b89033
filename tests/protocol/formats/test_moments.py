"""A past moment, as people type it."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from covey.errors import BadInput
from covey.protocol.formats.moments import moment_before

WARSAW = ZoneInfo("Europe/Warsaw")
NOW = datetime.fromisoformat("2027-03-02T23:30Z")  # Wednesday, 00:30 in Warsaw


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("3h", "03-02 21:30"),
        ("2 days ago", "03-01 00:30"),
        ("3 godziny temu", "03-02 21:30"),
        ("22:00", "03-02 22:00"),
        ("0:10", "03-03 00:10"),
        ("10pm", "03-02 22:00"),
        ("12:15 AM", "03-03 00:15"),
        ("today", "03-03 00:00"),
        ("Yesterday", "03-02 00:00"),
        ("yesterday at 9:30", "03-02 09:30"),
        ("wczoraj 22.00", "03-02 22:00"),
        ("monday", "03-01 00:00"),
        ("last Wednesday 8am", "02-24 08:00"),
        ("2027-03-01", "03-01 00:00"),
        ("2027-03-01 9:00", "03-01 09:00"),
        ("2027-03-01T09:00Z", "03-01 10:00"),
        ("1.3.2027 18:00", "03-01 18:00"),
    ],
)
def test_it_is_read_in_the_zone(typed, meant):
    assert f"{moment_before(NOW, typed, WARSAW).astimezone(WARSAW):%m-%d %H:%M}" == meant


@pytest.mark.parametrize("typed", ["", "3", "soon", "25:00", "13pm", "yesterday noonish", "31.2.2027", "3/1/2027"])
def test_anything_else_is_refused(typed):
    with pytest.raises(BadInput, match="is not a moment"):
        moment_before(NOW, typed, WARSAW)


@pytest.mark.parametrize("typed", ["today 9:00", "2027-03-04"])
def test_the_future_is_refused(typed):
    with pytest.raises(BadInput, match="in the future"):
        moment_before(NOW, typed, WARSAW)
