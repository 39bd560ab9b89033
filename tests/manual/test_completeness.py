"""No example goes untested, no link leads nowhere, and no page is left out of the README."""

import re
import shlex
import tomllib
from functools import cache
from itertools import pairwise, takewhile
from urllib.parse import unquote, urlsplit

import typer

from covey.cli.helptext import subcommands
from covey.cli.main import app
from tests.manual import files, pages
from tests.manual.pages import ROOT

CHANGELOG = ROOT / "CHANGELOG.md"
below = cache(subcommands)


def test_every_block_is_tested_or_says_why_not():
    untested = [block.place for page in pages.PAGES for block in pages.blocks(page) if not block.action]
    assert untested == [], "tests/manual/pages.py lists the ways."


def test_the_settings_that_are_only_shown_can_be_read():
    for page in pages.PAGES:
        for block in pages.blocks(page):
            if block.action == "valid":
                files.validate_alone(block.notes["valid"], block.text)


def test_the_examples_in_the_help_are_accepted():
    """Also those that need too much around them for test_help_examples.py to run them."""
    root = typer.main.get_command(app)
    for line in pages.commands(pages.GENERATED).splitlines():
        _, *words = takewhile(lambda word: word != ">", shlex.split(line))
        command, words = root, words[2:] if words[0] == "-C" else words
        while words and words[0] in below(command):
            command = below(command)[words.pop(0)]
        assert command is not root, line
        _, left_over, _ = command.make_parser(typer.Context(command)).parse_args(words)
        assert not left_over, line


@cache
def anchors(page):
    """As GitHub makes them from the headings."""
    found = set()
    for opening, inline in pairwise(pages.tokens(page)):
        if opening.type == "heading_open":
            title = "".join(child.content for child in inline.children)
            found.add(re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-"))
    return found


def links(page):
    """The file and the anchor of each relative link."""
    for child in (child for token in pages.tokens(page) for child in token.children or ()):
        url = urlsplit(child.attrs.get("href") or child.attrs.get("src") or "")
        if not url.scheme and (url.path or url.fragment):
            yield (page.parent / unquote(url.path)).resolve() if url.path else page, unquote(url.fragment)


def test_every_link_leads_somewhere():
    broken = [
        f"{pages.name(page)} → {pages.name(target)}#{anchor}"
        for page in (*pages.PAGES, CHANGELOG)
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken, "\n".join(broken)


def test_the_readme_lists_every_page():
    readme, *others = pages.PAGES
    assert set(others) - {target for target, _ in links(readme)} == set()


def test_every_scene_has_its_page():
    scenes = {module.stem for module in (ROOT / "tests/manual/scenes").glob("*.py")}
    assert scenes - set(map(pages.scene_name, pages.PAGES)) == set()


def test_the_changelog_has_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    assert re.search(rf"^## {re.escape(version)} \(\d{{4}}-\d\d-\d\d\)$", CHANGELOG.read_text("utf-8"), re.MULTILINE)
