"""The versions of a file that the author's editor may still hold, though the checkout has moved on."""

from covey.protocol.formats.text import decode_leniently, encode_leniently
from covey.store.git import history
from covey.store.git.command import Git
from covey.store.repo_paths import digest
from covey.store.store import Store

_VERSIONS = 10


def _local_name(git: Git, path: str) -> str:
    return f"last-saved-{digest(str(git.folder), path)}"


def remember(store: Store, git: Git, path: str, data: bytes) -> None:
    """Note what the author saved here, once it is committed. No commit need hold it so, and git may prune its blob."""
    store.repo.local.save(_local_name(git, path), [decode_leniently(data, path), store.objects.resolve(store.ref)])


def last_saved(store: Store, git: Git, path: str) -> list[bytes]:
    text, _ = store.repo.local.load(_local_name(git, path)) or ("", "")
    return [encode_leniently(text)] if text else []


def replaced(store: Store, git: Git, path: str) -> list[bytes]:
    """What the file has held since the author last saved or committed it here."""
    objects = store.objects
    branch = store.checkout.ref
    _, since = store.repo.local.load(_local_name(git, path)) or ("", "")
    span = ("--since=30.days", "--ignore-missing", branch, *([f"^{since}"] if since else []))
    changes = history.commits(git, f"-{_VERSIONS}", *span, "--", path)
    reflog = git.attempt("rev-list", "-g", "-500", "--grep-reflog=^commit", branch, "--").out if changes else b""
    versions: list[bytes] = []
    for commit in changes:
        if commit.oid.encode() in reflog:
            return versions
        blob = objects.resolve(f"{commit.oid}^:{path}")
        if blob:
            versions.append(objects.read(blob) or b"")
    return [*versions, *last_saved(store, git, path)]
