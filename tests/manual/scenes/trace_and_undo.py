from tests.manual.scene import hand_in

CHAPTER = "rozdzialy/01.md"


def arrange(scene):
    # The workspace is older than yesterday. covey dates the turns itself, so they are of today.
    scene.env |= {"GIT_AUTHOR_DATE": "2026-02-01T12:00:00Z", "GIT_COMMITTER_DATE": "2026-02-01T12:00:00Z"}
    scene.play(
        hand_in(CHAPTER, "# One\n\nGrandfather came in May 1863. He carried a lantern.\n", "A first draft"),
        hand_in(CHAPTER, "# One\n\nGrandfather came in May 1863.\n", "Cut the lantern"),
    )
    yield
    assert not (scene.folder / "book" / CHAPTER).exists(), "The chapter did not exist yesterday."
