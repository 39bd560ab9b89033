"""What the manual of 0.1.0 showed still works, on a workspace that 0.1.0 sets up."""

import os

import pytest

from tests.manual import files, pages
from tests.manual.scene import follow, hand_in
from tests.manual.scenes.support_desk import desk_with_a_ticket
from tests.support.helpdesk import TOKEN, Zammad
from tests.support.installs import founded_by, run
from tests.support.model_server import call, together
from tests.support.team import Clock, git

pytestmark = pytest.mark.heavy


def book(scene):
    scene.play(
        hand_in("kanon/fakty.md", "- Marta Wrona was born in 1951.\n"),
        hand_in("raporty/sufler/01.md", "> The river doesn't wait for anybody.\n"),
        hand_in("rozdzialy/01.md", "# One\n\n“The river never waits for anybody.”\n"),
        hand_in("rozdzialy/01.md", "# One\n\n“We were up at four […] even the dog.”\n"),
        hand_in("raporty/kontroler/01.md", "No findings.\n"),
        hand_in("raporty/krytyk/01.md", "Ready.\n", end_chain=True),
        hand_in("rozdzialy/en/01.md", "# One\n\n“We rose at four, the dog too.”\n"),
    )
    yield
    assert "We rose" in git(scene.folder / "my-book", "show", "main:rozdzialy/en/01.md")


def software(scene):
    scene.play(
        hand_in("plans/discount.md", "Add a parameter.\n"),
        hand_in("shop.py", "def total(prices, discount):\n    return sum(prices) - discount\n"),
        hand_in("shop.py", "def total(prices, discount=0):\n    return sum(prices) - discount\n"),
        call("done", summary="Accepted", end_chain=True),
    )
    yield
    assert "discount=0" in git(scene.folder / "shop", "show", "team:shop.py")
    assert "discount" not in git(scene.folder / "shop", "show", "main:shop.py")


def support(scene):
    zammad = desk_with_a_ticket(scene)
    scene.play(
        together(call("reply", text="Which model is it?"), call("block", summary="Asked for the model", until="7d")),
        together(
            call("reply", text="Plug it in."),
            call("remember", text="A silent red printer is unplugged."),
            call("done", summary="It was unplugged"),
        ),
    )
    yield
    assert [each["body"].splitlines()[0] for each in zammad.from_team()] == ["Which model is it?", "Plug it in."]


@pytest.fixture
def first_docs(releases):
    return releases[0].parents[1] / "source/docs"


@pytest.mark.parametrize(
    ("name", "arrange"), [("book-team", book), ("software-team", software), ("support-desk", support)]
)
def test_its_walk_through_is_completed(releases, first_docs, name, arrange, tools, tmp_path):
    os.environ["PATH"] = founded_by(*releases, tmp_path)
    follow(first_docs / f"{name}.md", tools, arrange)


def test_its_settings_are_read(first_docs):
    of_a_role = ("runtime:", "mcp:", "branch: claude", "writes:", "# a role", "fallback:", "---\nruntime:")
    read = 0
    for page in first_docs.glob("*.md"):
        for block in pages.blocks(page):
            if block.text.startswith(of_a_role):
                files.validate_alone("roles/krytyk.md", block.text)
            elif block.language == "yaml" and not block.text.startswith("repos:"):  # that one is pre-commit's
                files.validate_alone("covey.yaml", block.text)
            else:
                continue
            read += 1
    assert read == 25


@pytest.mark.parametrize(("step", "taken"), [("", 1), ("    look_back: 1d\n", 0)])
def test_the_changelogs_step_keeps_an_upgraded_desk_off_stale_tickets(releases, tmp_path, step, taken):
    first, current = releases
    desk, env = tmp_path / "desk", os.environ | {"ZAMMAD_TOKEN": TOKEN}
    with Zammad() as zammad:
        zammad.clock = Clock()
        zammad.clock.advance(days=-30)
        zammad.open("It does not print")
        zammad.clock.advance(days=30)
        run(first, "init", desk, "--team", "blank", cwd=tmp_path, env=env)
        (desk / "roles/support.md").write_text("---\nruntime: attached\n---\n")
        source = f"lead: support\nsources:\n  zammad:\n    url: {zammad.url}\n    token_env: ZAMMAD_TOKEN\n"
        settings = (desk / "covey.yaml").read_text() + source

        def tickets_taken(covey, settings):
            (desk / "covey.yaml").write_text(settings)
            run(covey, "dispatch", "--until-idle", cwd=desk, env=env)
            return len(list(desk.glob("tasks/**/*.md")))

        assert tickets_taken(first, settings) == 0
        assert tickets_taken(current, settings + step) == taken
