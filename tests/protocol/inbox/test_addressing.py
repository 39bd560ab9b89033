"""The one rule for whom a text is for."""

from covey.protocol.inbox import addressing
from covey.protocol.team.team import Team

ROLES = ("krytyk", "redaktor", "tłumacz", "docs", "planner", "reviewer", "piszacy-gpt")
TEAM = Team(b"format: 1\n", {f"roles/{name}.md": b"---\nruntime: attached\n---\n" for name in ROLES})


def read(text):
    found = addressing.address(text, TEAM)
    return found.to, found.misspelt


def split(text):
    return [(read(words)[0], addressing.address(words, TEAM).text) for words, _ in parts(text)]


def parts(text):
    return addressing.split(text, TEAM, lambda address: None)


def test_code_names_and_mere_mentions_are_no_addresses():
    texts = [
        *("Build the cart as in @docs/cart.md", "@docs/cart.md is stale", "@docs.md is stale", "@types/node is old"),
        *(
            "@property is slow here",
            "@docs(cache=True) breaks",
            "`@docs` breaks",
            "@docs@2.1 is out",
            "docs@x.pl wrote",
        ),
        *("Nie pokazuj tego @krytyk, najpierw popraw wstęp", "Nie pokazuj tego @krytyk", "Hide it from @docs, @krytyk"),
        *("Let @krytyk's report wait", "docs::render panics", "Ask @anna about it", "@pytest.fixture is missing"),
    ]
    assert [text for text in texts if read(text) != ((), ())] == []
    assert addressing.address("@property is slow", TEAM).text == "@property is slow"


def test_a_request_to_a_role_reaches_it():
    texts = ["ask @krytyk to read", "Please, can @krytyk read?", "Niech @krytyk oceni", "Read chapter 3, @krytyk"]
    texts += [
        "Read chapter 3 (@krytyk)",
        "@krytyk @property is wrong",
        "@krytyk: see @docs/a.md",
        "Bitte @krytyk lesen",
    ]
    assert [text for text in texts if read(text) != (("krytyk",), ())] == []


def test_a_near_miss_is_flagged_and_an_ordinary_word_is_not():
    typos = ["kyrtyk: oceń", "krytk: oceń", "@krytyka oceń", "krytyk i redaktr: oceńcie", "@piszacy pisz", "Planer: go"]
    assert [text for text in typos if not read(text)[1]] == []
    assert read("Proszę @krytyk i @redaktr o ocenę") == (("krytyk",), ("redaktr",))
    words = ["Krytyka", "Krytyki", "Redakcja", "Tłumaczenie", "Planned", "Plan", "Review", "Reviewed", "Dogs", "Fact"]
    assert [word for word in words if read(f"{word}: rozdział 3 jest za długi") != ((), ())] == []


def test_each_addressed_line_is_a_message():
    assert split("@krytyk read 3\nUwaga: slowly\n\ntłumacz: do 2") == [
        (("krytyk",), "read 3\nUwaga: slowly"),
        (("tłumacz",), "do 2"),
    ]
    assert split("- @krytyk read\n  - slowly\n- call Anna") == [((), "- call Anna"), (("krytyk",), "read\n- slowly")]


def test_a_lead_in_goes_with_each_line_and_to_nobody_else():
    under = "(Written under: On chapter 3:)"
    assert parts("On chapter 3:\n- @krytyk read\n- docs: sum up") == [("@krytyk read", under), ("docs: sum up", under)]


def test_code_quotes_dialogue_and_finished_items_start_no_message():
    tails = ["\n```\ndocs: x\n```", "\n> @docs said so", ":\nredaktor: Hello", "\n- [x] a\n  - @docs b", "\n@docs/a.md"]
    assert [tail for tail in tails if len(parts(f"@krytyk read this{tail}")) != 1] == []
