"""What people type by mistake."""

from datetime import UTC, datetime

import pytest

from covey.errors import BadFile, BadInput
from covey.protocol.formats.text import suggest
from covey.protocol.formats.times import moment_after
from covey.protocol.settings.config import parse_config


def source(token_env):
    return parse_config(f"format: 1\nsources:\n  github:\n    token_env: {token_env}\n".encode()).sources["github"]


@pytest.mark.parametrize("token", ["f3" * 20, "Zk_" + "aB3" * 20, "ghp_" + "x9Y" * 12])
def test_a_token_in_place_of_its_variable_is_refused_and_not_repeated(token):
    with pytest.raises(BadFile, match="not its value") as refused:
        source(token)
    assert token not in str(refused.value)


@pytest.mark.parametrize("name", ["ZAMMADPRODUCTION2TOKEN", "my_zammad_api_token_v2", "zammadproductiontoken"])
def test_a_long_name_is_still_a_name(name):
    assert source(name).token_env == name


def test_half_a_name_suggests_each_role_that_it_begins():
    assert suggest("Piszący", ["piszacy-claude", "piszacy-gpt", "x"]) == (
        "Did you mean `piszacy-claude` or `piszacy-gpt`?"
    )


def test_an_hour_is_taken_for_a_time_of_day():
    now = datetime(2027, 1, 1, 22, tzinfo=UTC)
    assert moment_after(now, "7.30", UTC) == datetime(2027, 1, 2, 7, 30, tzinfo=UTC)
    for text in ("7", "7am"):
        with pytest.raises(BadInput, match="such as 07:00"):
            moment_after(now, text, UTC)
