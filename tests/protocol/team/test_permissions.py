import unicodedata

import pytest

from covey.protocol.settings.role import Role, Runtime
from covey.protocol.team.permissions import may_write


def role(*writes):
    return Role(name="krytyk", runtime=Runtime.ATTACHED, writes=writes)


@pytest.mark.parametrize(
    ("writes", "path", "allowed"),
    [
        ((), "a.md", False),
        (("raporty/**",), "raporty/2027/Rozdział 1.md", True),
        (("raporty/**",), "raporty-stare/a.md", False),
        (("raporty/**",), "x/raporty/a.md", False),
        (("raporty/**",), "raporty/../kanon/a.md", False),
        (("**",), "/etc/passwd", False),
        (("**",), "src/.gitignore", True),
        (("**",), "src/tasks/a.py", True),
        (("**", "!kanon/"), "kanon/a.md", False),
        (("**", "!kanon/"), "Kanon/a.md", False),
        (("rozdzialy/", "!rozdzialy/01.md"), "rozdzialy/01.md", False),
        (("rozdzialy/", "!rozdzialy/01.md"), "rozdzialy/02.md", True),
        (("STAN.md",), "STAN.md", True),
        (("roles/*.md",), "roles/krytyk.md", True),
        (("roles/**", "!roles/krytyk.md"), "roles/krytyk.md", False),
        (("README.md",), "roles/README.md", False),
        (("/.github/**",), ".github/workflows/ci.yml", True),
        (("scripts/**",), "scripts/build.sh", True),
        (("scripts/**",), "scripts/checks/quotes", False),
        (("scripts/checks/**",), "scripts/checks/quotes", True),
    ],
)
def test_patterns(writes, path, allowed):
    assert may_write(role(*writes), path) is allowed


@pytest.mark.parametrize(
    "path",
    [
        *("covey.yaml", "STAN.md", "SKRZYNKA.md", "HEARTBEAT.md", "roles/x.md", "tasks/a/b.md", "Czat/a.md", "roles"),
        *("events/a.md", "memory/x/a.md", "scripts/a.sh", ".gitattributes", ".github/a.md"),
        *("stan.md", "Roles/x.md", "czat/a.md", "SCRIPTS/checks/a", "STAN.md.", "rol\u200ces/x.md", "tas\u212as/a.md"),
    ],
)
def test_a_wildcard_never_grants_the_rules(path):
    assert not may_write(role("**", "*", "*.md", ".*", "*/**", "role?/**", "[rR]oles/"), path)


@pytest.mark.parametrize("path", [".git/config", "a/.git/hooks/x", "a/.GIT/x", "a/.git", "a/git~1/x", "a\\.git\\x"])
def test_gits_folder_is_never_writable(path):
    assert not may_write(role("**", path, ".git/**"), path)


@pytest.mark.parametrize("pattern_form", ["NFC", "NFD"])
@pytest.mark.parametrize("path_form", ["NFC", "NFD"])
def test_unicode_forms_are_one_name(pattern_form, path_form):
    pattern, path = unicodedata.normalize(pattern_form, "części/"), unicodedata.normalize(path_form, "części/1.md")
    assert may_write(role(pattern), path)
    assert not may_write(role("**", f"!{pattern}"), path)
