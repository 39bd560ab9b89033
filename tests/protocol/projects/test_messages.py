"""A commit's message follows the habit of the project's own."""

import pytest

from covey.protocol.projects.messages import PastCommit, habit_of, message

CONVENTIONAL = ["feat(cart): add coupons (#12)", "fix: round totals", "docs: explain setup", "chore: bump ruff"]
PLAIN = ["Add coupons", "Round totals", "Explain the setup"]
LOWER = ["add coupons", "round totals", "explain the setup"]
AREAS = ["net/http: close the body", "runtime: free the stack", "cmd/go: cache builds"]
BRACKETS = ["[core] Close the body", "[docs] Explain it", "[cli] Add a flag"]
TICKETS = ["SHOP-12: Add coupons", "SHOP-15: Round totals", "[SHOP-19] Explain it"]
SENTENCES = ["Fixed the total.", "Added coupons.", "Explained the setup."]


def written(subjects, summary, paths=("src/cart/total.py",), neighbours=()):
    habit = habit_of([PastCommit("Ada <ada@example.org>", subject) for subject in subjects])
    return message(summary, habit, paths, neighbours, "Ada <ada@example.org>")


@pytest.mark.parametrize(
    ("subjects", "summary", "subject"),
    [
        (CONVENTIONAL, "Fix the total.", "fix: fix the total"),
        (CONVENTIONAL, "Adds a discount", "feat: adds a discount"),
        (CONVENTIONAL, "Tidy the total", "chore: tidy the total"),
        (CONVENTIONAL, "Fix(cart)!: Round down", "fix(cart)!: round down"),
        (CONVENTIONAL, "cart: fix the total", "fix(cart): fix the total"),
        (CONVENTIONAL, "HTTP errors are retried", "chore: HTTP errors are retried"),
        (PLAIN, "fix: round the total", "Round the total"),
        (PLAIN, "parse_args takes a list", "parse_args takes a list"),
        (PLAIN, "## Round the total", "Round the total"),
        (PLAIN, "**Round the total**", "Round the total"),
        (LOWER, "Round the total", "round the total"),
        (AREAS, "Round the total", "cart: round the total"),
        (AREAS, "shop: Round the total", "shop: round the total"),
        (BRACKETS, "round the total", "[cart] Round the total"),
        (TICKETS, "round the total", "Round the total"),
        (SENTENCES, "Rounded the total", "Rounded the total."),
        (["Start"], "fix: round the total", "fix: round the total"),
    ],
)
def test_the_subject_follows_the_habit(subjects, summary, subject):
    assert written(subjects, summary) == f"{subject}\n"


def test_the_files_say_what_kind_of_commit_it_is():
    assert written(CONVENTIONAL, "Add an example", ["docs/cart.md", "README.md"]) == "docs: add an example\n"
    assert written(CONVENTIONAL, "Add a case", ["tests/test_cart.py", "src/cart.test.ts"]) == "test: add a case\n"


def test_the_area_is_the_one_that_commits_to_the_same_files_use():
    neighbours = ["shop/cart: add it", "all: reformat", "shop/cart: round"]
    assert written(AREAS, "Round down", neighbours=neighbours) == "shop/cart: round down\n"


def test_the_rest_of_the_summary_is_the_body_and_a_long_first_line_is_kept_there():
    assert written(PLAIN, "Round the total\nCents were lost.\n") == "Round the total\n\nCents were lost.\n"
    long = "Round the total of the cart to whole cents, because sums of floats drift and customers notice"
    assert written(PLAIN, long) == f"Round the total of the cart to whole cents\n\n{long}\n"


def test_commits_are_signed_off_where_the_project_does_that():
    signed = [f"{subject}\n\nSigned-off-by: Bo <bo@example.org>\n" for subject in PLAIN]
    assert written(signed, "Round down") == "Round down\n\nSigned-off-by: Ada <ada@example.org>\n"


def test_robots_set_no_habit():
    bumps = [PastCommit("dependabot[bot] <bot@example.org>", f"chore(deps): bump x to {n}") for n in range(20)]
    assert not habit_of([*bumps, *(PastCommit("Ada", subject) for subject in PLAIN)]).is_conventional


def test_a_repeated_subject_is_one_example():
    assert habit_of([PastCommit("Ada", subject) for subject in [PLAIN[0], *PLAIN]]).examples == tuple(PLAIN)
