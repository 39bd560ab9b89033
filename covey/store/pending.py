"""What was filed while the remote could not be reached. It waits on a private ref."""

from covey.protocol.snapshot import PLAIN, Entry
from covey.store.site import identity, peek
from covey.store.store import Store

REF = "refs/covey/pending"


def waiting(store: Store) -> list[bytes]:
    common = store.site.common
    if not (identity(common / REF) or REF.encode() in peek(common / "packed-refs") or identity(common / "reftable")):
        return []
    commit = store.objects.resolve(REF)
    entry = store.objects.entry(store.objects.root(commit), "queue") if commit else None
    return (store.objects.read(entry.oid) or b"").splitlines() if entry else []


def add(store: Store, items: list[bytes]) -> None:
    """Each item is one line."""
    objects = store.objects
    with store.writing():
        queue = Entry(PLAIN, objects.write("blob", b"".join(item + b"\n" for item in (*waiting(store), *items))))
        tree = objects.edit(objects.write("tree", b""), {"queue": queue})
        parent = objects.resolve(store.ref) or objects.resolve(store.checkout.ref) or ""
        objects.set_ref(REF, objects.commit(tree, parent, "Waiting for the remote\n", store.clock(), signed=False))


def clear(store: Store) -> None:
    store.objects.set_ref(REF, None)
