import pytest

from covey.store.turns.manifest import scan, scan_unignored


@pytest.mark.parametrize("expected", [(), (b"a",), (b"a/b", b"gone"), (b"a.log", b"ab")])
@pytest.mark.parametrize("ignored", [(), (b"a",), (b"a/b", b"a.log")])
def test_what_was_expected_to_be_ignored_does_not_change_the_result(tmp_path, expected, ignored):
    for path in ("a/b/c", "a/d", "ab/e", "a.log", "a.logs"):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    assert scan_unignored(tmp_path, frozenset(expected), lambda: frozenset(ignored)) == scan(
        tmp_path, frozenset(ignored)
    )
