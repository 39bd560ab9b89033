"""Which tests a change deletes or skips."""

import pytest

from covey.checks.code.weakened_tests import SourceEdit, deleted, skipped

PYTHON = "class Sums:\n    async def test_a(self):\n        pass\n"
SCRIPT = "describe('sums', () => {\n  it('adds \\'1\\'', () => { get('http://x/*') })\n})\n"
RUST = "fn f<'a>(x: &'a str) {}\n#[tokio::test]\n#[should_panic]\nasync fn adds() {}\n"
GO = 'func TestAdd(t *testing.T) {\n\tt.Run("of two", f)\n}\n'


def edit(path, before, after, to=""):
    return SourceEdit(path, to or path, before, after)


@pytest.mark.parametrize(
    ("change", "names"),
    [
        (edit("tests/test_a.py", PYTHON, ""), ["test_a"]),
        (edit("tests/test_a.py", PYTHON, PYTHON.replace("test_a", "_test_a")), ["test_a"]),
        (edit("tests/test_a.py", PYTHON, f'"""\n{PYTHON}"""\n'), ["test_a"]),
        (edit("tests/test_a.py", PYTHON + PYTHON, PYTHON), ["test_a"]),
        (edit("tests/test_a.py", PYTHON, PYTHON, to="tests/old_a.py"), ["test_a"]),
        (edit("tests/test_a.py", PYTHON, PYTHON.replace("\n", "\r\n"), to="tests/test_b.py"), []),
        (edit("client.py", "def test_connection():\n", ""), []),
        (edit("test/a.js", SCRIPT, f"/* {SCRIPT} */"), ["adds \\'1\\'"]),
        (edit("a.spec.ts", "test.each([f(1), 2])(\n  `adds %s`, f)", ""), ["adds %s"]),
        (edit("a.test.tsx", SCRIPT, SCRIPT.replace("it(", "it.skip(")), []),
        (edit("a.test.js", "pattern.test('a')", ""), []),
        (edit("src/lib.rs", RUST, RUST.replace("#[tokio", "// #[tokio")), ["adds"]),
        (edit("a_test.go", GO, ""), ["TestAdd", "of two"]),
        (edit("a_test.go", "func (s *Suite) TestAdd() {}\nfunc helper() {}", ""), ["TestAdd"]),
    ],
)
def test_deleted(change, names):
    assert list(deleted([change])) == [f"{change.old_path}: {name}" for name in names]


def test_a_test_that_moves_to_another_file_is_not_deleted():
    moved = [edit("test_a.py", PYTHON, ""), edit("test_b.py", PYTHON, ""), edit("test_c.py", "", PYTHON)]
    assert list(deleted(moved)) == ["test_b.py: test_a"]


@pytest.mark.parametrize(
    ("path", "line"),
    [
        *(("test_a.py", line) for line in ("@pytest.mark.skipif(True)", "@pytest.mark.xfail", "@unittest.skip('x')")),
        *(("test_a.py", line) for line in ("pytestmark = pytest.mark.skip", "self.skipTest('x')", "pytest.skip()")),
        ("conftest.py", "collect_ignore = ['test_a.py']"),
        *(("test/a.js", line) for line in ("it.skip('a')", "describe.only('a')", "xit('a')", "this.skip()")),
        *(("a.test.ts", line) for line in ("test.concurrent.skip('a')", "test('a', { skip: true }, f)")),
        *(("src/lib.rs", line) for line in ('#[ignore = "slow"]', "#[cfg_attr(unix, ignore)]", "#[cfg(any())]")),
        *(("a_test.go", line) for line in ('t.Skip("slow")', "t.SkipNow()", "//go:build ignore")),
    ],
)
def test_only_a_new_skip_is_named(path, line):
    assert list(skipped([edit(path, "x\n", f"x\n{line}\n")])) == [f"{path}:2: {line}"]
    assert not list(skipped([edit(path, f"{line}\n", f"x\n{line}\n")]))


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("test_a.py", "# @pytest.mark.skip"),
        ("src/page.js", "find({ skip: 10 })"),
        ("test/page.js", "find({ skip: 10 })"),
        ("test/page.js", "rows.skip(1)"),
        ("reader.go", "r.Skip(1)"),
        ("notes.md", "it.skip('a')"),
    ],
)
def test_what_only_looks_like_a_skip(path, line):
    assert not list(skipped([edit(path, "", line)]))
