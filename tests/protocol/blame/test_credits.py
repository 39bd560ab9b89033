"""Whatever the commits and merges, each paragraph is credited to commits that had it."""

import random

from covey.protocol.blame.credits import Blamer
from covey.protocol.blame.versions import BlobChange, ChangeSet

PATHS = ("a.md", "b.md", "c.md")
PARAGRAPHS = ["* * *", "Yes.", *(f"This is the paragraph that has number {n} and no other." for n in range(8))]


def history(rng):
    """Trees, the oldest first, and their change sets. A blob's id is its text."""
    trees, commits = [dict.fromkeys(PATHS, "")], []
    for number in range(1, 25):
        parents = [trees[-1], *([rng.choice(trees)] if rng.random() < 0.2 else [])]
        if commits and len(parents) == 1 and rng.random() < 0.2:
            parents = [rng.choice(trees[-3:])]
        tree = {path: rng.choice(parents)[path] for path in PATHS}
        one, other = rng.sample(PATHS, 2)
        if rng.random() < 0.2:
            tree[one], tree[other] = "", tree[one]
        else:
            parts = [part for part in tree[one].split("\n\n") if part and rng.random() < 0.8]
            parts.insert(rng.randint(0, len(parts)), rng.choice(PARAGRAPHS))
            tree[one] = "\n\n".join(parts)
        changes = {path: BlobChange(tuple(parent[path] for parent in parents), tree[path]) for path in PATHS}
        commits.append(ChangeSet(str(number), {path: c for path, c in changes.items() if c.after not in c.before}))
        trees.append(tree)
    return trees, commits[::-1]


def test_every_paragraph_gets_a_commit_that_had_its_words():
    rng = random.Random(1)
    for _ in range(100):
        trees, commits = history(rng)
        blamer = Blamer(commits, str.encode)
        for path, text in trees[-1].items():
            credits = blamer.whole(path, text)
            assert "\n\n".join(credit.words for credit in credits) == text
            for credit in credits + blamer.holding(path, text, "number 3"):
                assert credit.words in trees[int(credit.changed.commit)][credit.changed.path]
                assert int(credit.written.commit) <= int(credit.changed.commit)
