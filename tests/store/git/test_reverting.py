"""Undoing a change in a file that others have changed since."""

from covey.protocol.snapshot import PLAIN, Edit, TreeEntry
from covey.store.git.reverting import revert

CASES = [
    # before, the change, now, with the change undone, whether some of it may be left
    (b"a\nb\n", b"a\nb\nX\n", b"a\nb\nX\nc\n", b"a\nb\nc\n", False),
    (b"a\nb\n", b"a\nX\n", b"A\nX\nc\n", b"A\nb\nc\n", False),
    (b"a\nb\nc\n", b"a\nc\n", b"A\nc\n", b"A\nb\nc\n", False),
    (b"a\r\n", b"a\r\nX", b"a\r\nX\r\nb\r\n", b"a\r\nb\r\n", False),
    (b"a", b"X", b"X\nb", b"a\nb", False),
    (b"a\n", b"X\n", b"mine\n", b"mine\n", True),
    (None, b"X\n", b"X\nmine\n", b"mine\n", False),
    (None, b"X\nY\n", b"X\n", None, True),
    (b"a\n", None, None, b"a\n", False),
    (b"a\n", None, b"mine\n", b"mine\n", False),
    (b"a\n", b"X\n", None, None, False),
    (b"\0a", b"\0X", b"\0Xb", b"\0Xb", True),
]


def test_only_the_change_itself_is_undone(make_team):
    team = make_team({})
    objects = team.ws.store.objects

    def entry(data):
        return data and TreeEntry(PLAIN, objects.write("blob", data))

    for number, (_, _, now, _, _) in enumerate(CASES):
        if now:
            team.write(f"{number}.txt", now)
    team.commit("Others' changes")
    for number, (before, after, now, wanted, entangled) in enumerate(CASES):
        edits, left = revert(objects, [Edit(f"{number}.txt", entry(before), entry(after))], team.head())
        result = edits[0].after if edits else entry(now)
        assert (result and objects.read(result.oid), bool(left)) == (wanted, entangled), number
