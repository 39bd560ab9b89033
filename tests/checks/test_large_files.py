"""A file that is searched a part at a time gives what it would give whole, and a move hides nothing."""

import random
import re

import pytest

from covey.checks import secrets
from covey.checks.changes import Change, locate, to_scan
from covey.checks.forbidden import Forbidden
from covey.checks.guard import Guard
from covey.checks.searching import introduced
from covey.checks.secrets import Secrets
from covey.protocol.settings.config import parse_config
from covey.store.git.command import PIECE_BYTES

BODY = "Q7w3Zr9K" * 8
PRIVATE_KEY = "-----BEGIN RSA PRIVATE " + "KEY-----\r\n" + f"{BODY}\r\n" * 30
VALUE = "zażółć;an invented\tvalue"
KEYS = [
    *(start + BODY for start in ("sk-ant-api03-", "sk-", "sk-proj-", "github_pat_", "glpat-", "AIza", "ya29.")),
    *(start + BODY for start in ("xoxb-1", "sk_live_", "rk_live_", "hf_", "npm_", "pypi-AgE")),
    *(f"gh{kind}_{BODY}" for kind in "pousr"),
    *(start + "Q7W3ZR9K" * 2 for start in ("AKIA", "ASIA", "A\u212aIA")),
    f"hooks.slack.com/services/T1/B2/{BODY}",
    PRIVATE_KEY,
    VALUE,
    "zażółć;an…",
    "pypi-Q7w3Zr9KQ7w3…",
]
SECRETS = Secrets(["TOKEN"], {"TOKEN": VALUE})
NAME = "Wywiałkowicz"
TOKEN = f"ghp_{BODY}"


def found(search, data, path="a.dat", before=None):
    return [(place.line, place.hit.key) for place in introduced([Change(path, "", before, data)], search)]


def found_in_whole(search, data, path="a.dat"):
    text = to_scan(path, data)
    return [(place.line, place.hit.key) for place in locate(path, text, search.scan(text))]


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_no_key_is_passed_over_before_decoding(key):
    data = b"\0\xff\n" + key.encode() + b" \xfe"
    assert found(SECRETS.search, data) == found_in_whole(SECRETS.search, data) != []


def test_each_shape_has_a_key_among_those():
    assert all(any(re.match(shape, key) for key in KEYS) for _, shape in secrets._SHAPES)


@pytest.mark.parametrize(
    ("search", "path", "item"),
    [
        (SECRETS.search, "a.bin", TOKEN),
        (SECRETS.search, "a.bin", PRIVATE_KEY),
        (SECRETS.search, "a.json", "\\u0067\\u0068p_" + BODY),
        (Forbidden([(f"Jan {NAME}", "")]).search, "a.csv", f"Jana\r\n{NAME}a"),
    ],
    ids=["token", "private key", "escapes", "name"],
)
def test_what_lies_across_two_parts_is_found_once_and_on_its_line(search, path, item):
    filler = (b"." * 1020 + b"\r.\r\n") * (PIECE_BYTES // 1024)
    for inside in (-1, 0, 1, 3, 5, 11):
        data = filler[: PIECE_BYTES - 3 - inside].ljust(PIECE_BYTES - 3 - inside) + b".\r\n" + item.encode() + b" ."
        hits = found(search, data, path)
        assert len(hits) == 1 and hits == found_in_whole(search, data, path)


def test_a_word_that_a_part_cuts_is_not_taken_for_a_key():
    data = b"." * (PIECE_BYTES - 1) + b"x" + TOKEN.encode()
    assert found(SECRETS.search, data) == []


def test_lines_are_counted_through_parts_that_are_not_decoded():
    data = random.Random(1).randbytes(2 * PIECE_BYTES) + f" {TOKEN}".encode()
    assert found(SECRETS.search, data) == found_in_whole(SECRETS.search, data) != []


def test_of_a_file_that_grew_only_the_end_is_searched():
    before = f"{TOKEN}\n".encode() + b"An entry\n" * 20_000 + TOKEN[:20].encode()
    searched = []

    def scan(text):
        searched.append(len(text))
        return SECRETS.scan(text)

    assert found(SECRETS.search._replace(scan=scan), before + TOKEN[20:].encode(), before=before) == [(20_002, TOKEN)]
    assert max(searched) < len(before) / 4


def leaks(tmp_path, *changes):
    config = parse_config(f"format: 1\nnames: {{forbidden: [{NAME}], forbidden_except: [private/]}}".encode())
    return [text.partition(":")[0] for text in Guard(config, [], {}, tmp_path).leaks(changes)]


def move(old, new, text):
    return Change(old, "", text.encode(), None), Change(new, "", None, text.encode())


@pytest.mark.parametrize(
    ("old", "new", "text", "is_refused"),
    [
        ("a.md", "b.md", f"{NAME} {TOKEN}", False),
        ("a.md", "b.csv", f"{NAME} {TOKEN}", False),
        ("a.bin", "b.bin", f"\0{NAME} {TOKEN}", False),
        ("private/a.md", "b.md", NAME, True),
        ("a.bin", "b.md", f"\0{NAME}", True),
        ("a.csv", "b.json", "\\u0067hp_" + BODY, True),
    ],
)
def test_a_moved_file_is_held_to_the_rules_of_its_new_place(tmp_path, old, new, text, is_refused):
    assert leaks(tmp_path, *move(old, new, text)) == ([new] if is_refused else [])


def test_a_move_excuses_no_copy(tmp_path):
    assert leaks(tmp_path, *move("a.bin", "b.bin", TOKEN), Change("c.bin", "", None, TOKEN.encode())) == ["c.bin"]


def test_a_key_may_still_go_from_one_file_into_another(tmp_path):
    changes = Change("a.md", "", f"One {TOKEN}".encode(), None), Change("b.md", "", b"Two", f"Two {TOKEN}".encode())
    assert leaks(tmp_path, *changes) == []
