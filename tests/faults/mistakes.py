"""Items that can never run. Each must stop only itself, and be named by `status`."""

STUCK = "stuck"
"""The ids of such tasks start with this."""


def _task(id, more):
    return f"---\nid: {id}\ntitle: Never runs\n{more}\n---\n"


def bad_tasks(number, random):
    """Files to commit, and words of which `status` must show one."""
    first, second, third = ids = [f"{STUCK}{number}{letter}" for letter in "abc"]
    path = f"tasks/{first}.md"
    circle = {
        f"tasks/{id}.md": _task(id, f"after: {other}") for id, other in zip(ids, [second, third, first], strict=True)
    }
    return random.choice(
        [
            (circle, ids),
            ({path: _task(first, "role: nobody")}, [first]),
            ({path: _task(first, "after: missing")}, [first]),
            ({path: _task(first, "priority: [1")}, [path]),
            ({path: _task(first, "").encode("utf-16")}, [path]),
            ({path: _task(first, "<<<<<<< ours")}, [path]),
        ]
    )


def bad_entry(number, random):
    """A line for the inbox that gives nobody work."""
    return random.choice([f"- @brnuo is no role {number}\n", "- @anna \ufeff\n", "- @bruno \u200b \n"])
