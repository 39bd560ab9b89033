"""Plans and TODO files as people write them."""

import pytest

from covey.protocol.formats import checklist

FINISHED = """\
- [x] a|* [X] a|1. [x] a|-[x] a|[x] a|- [ x] a|- [✓] a|- [-] a|- ✅ a|✅ a|- ✔️ a|- ☑ a|- :white_check_mark: a|- a ✅
- **a** ✅ 2026-03-01|- ~~a~~|- [ ] ~~a b~~ (not needed)|- <del>a</del>|- DONE a|- **Done:** a|- [DONE] a|- a (done)
- a (done in v2)|- a - DONE|- a — zrobione|- a (erledigt)|- a @done(2026-03-01)|- x 2026-03-01 a|- **[x] a**"""
OPEN = """\
- [ ] a|- a|- [/] a|- ☐ a|- ❌ a|- Complete the form|- Complete: the form|- Fixed costs are wrong|- a (not done)
- ~~Monday~~ Friday is the deadline|- Tell me when it is done|- Set the state to DONE|- [x](https://example.org) is down
- a (partly done)|- Use ✅ in the list|- Done is better than perfect|- x axis is wrong|- a (fixed width)"""


def read(text):
    return checklist.read(text, "TODO.md")


def test_finished_items_are_known_in_every_usual_notation():
    assert [line for line in FINISHED.replace("\n", "|").split("|") if not read(line)[0].is_finished] == []
    assert [line for line in OPEN.replace("\n", "|").split("|") if read(line)[0].is_finished] == []


@pytest.mark.parametrize("heading", ["## Done", "## Phase 1 ✅", "Zrobione\n--------", "**Completed:**"])
def test_a_heading_finishes_the_items_that_have_no_open_box(heading):
    items = read(f"{heading}\n- a\n- [ ] b\n\n## Definition of done\n- c\n")
    assert [item.is_finished for item in items] == [True, False, False]


def test_children_follow_their_parent_and_a_bare_parent_its_children():
    ticked, bare, boxed = read("- [x] a\n  - [ ] b\n- c\n  - [x] d\n- [ ] e\n  - [x] f\n")
    assert ticked.children[0].is_finished and bare.is_finished and not boxed.is_finished


def test_an_item_keeps_what_belongs_to_it():
    text = "# Plan\n## Now\n10. [ ] Fix `<!-- x -->`\n  soon\n  • one\n\n> quoted\n- ```sh\n  - ls\n  ```\n"
    first, second = read(text)
    assert (first.title, first.line, first.headings) == ("Fix `<!-- x -->` soon", 3, ("Plan", "Now"))
    assert first.text == "Fix `<!-- x -->`\nsoon\n• one\n\n> quoted" and first.children[0].title == "one"
    assert (second.text, second.children) == ("```sh\n- ls\n```", ())
