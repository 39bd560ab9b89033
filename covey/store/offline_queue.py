"""What was filed while the remote could not be reached. It waits on a private ref."""

from covey.protocol.snapshot import PLAIN, TreeEntry
from covey.store.git import anchors
from covey.store.repo_paths import identity
from covey.store.store import Store

REF = "refs/covey/pending"
_LOCK = "pending-lock"
"""Not the writer's lock, which may be held by a push that hangs."""


def waiting(store: Store) -> list[bytes]:
    if not (store.repo.has_ref_on_file(REF) or identity(store.repo.common / "reftable")):
        return []
    commit = store.objects.resolve(REF)
    entry = store.objects.entry(store.objects.root(commit), "queue") if commit else None
    return (store.objects.read(entry.oid) or b"").splitlines() if entry else []


def _replace(store: Store, items: list[bytes]) -> None:
    objects = store.objects
    if not items:
        return objects.set_ref(REF, None)
    parent = store.tip()

    def attempt() -> None:
        queue = TreeEntry(PLAIN, objects.write("blob", b"".join(item + b"\n" for item in items)))
        tree = objects.edit(objects.write("tree", b""), {"queue": queue})
        commit = objects.commit(tree, parent, "Waiting for the remote\n", store.clock(), signed=False)
        anchors.anchor(objects, REF, commit, parent)

    return anchors.persist(attempt)


def add(store: Store, items: list[bytes]) -> None:
    """Each item is one line."""
    with store.repo.locked(_LOCK):
        _replace(store, [*waiting(store), *items])


def remove(store: Store, items: list[bytes]) -> None:
    """What was added since these were read stays."""
    gone = set(items)
    with store.repo.locked(_LOCK):
        _replace(store, [item for item in waiting(store) if item not in gone])
