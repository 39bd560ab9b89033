"""The files that a build may use. They come from git, so no path or link can lead out of the workspace."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from covey.errors import BadInput
from covey.protocol.formats.text import slug, tidy
from covey.protocol.snapshot import EXECUTABLE, PLAIN, Edit
from covey.store.git import listing
from covey.store.remote import lfs
from covey.store.store import Store
from covey.translation import later

_IMAGE_TYPES = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpg", b"GIF8": "gif"}
_END_MARKS = {"png": b"IEND", "jpg": b"\xff\xd9", "gif": b"\0;"}


class BookSources:
    def __init__(self, store: Store, commit: str, work: Sequence[Edit] = ()) -> None:
        """`work` is what a role has changed and not yet landed."""
        self._store = store
        self.entries = listing.selected(store.objects, commit, ["*"])
        for edit in work:
            self.entries.pop(edit.path, None)
            if edit.after and edit.after.mode in (PLAIN, EXECUTABLE):
                self.entries[edit.path] = edit.after
        self.used: dict[str, str] = {}
        """The blob of each file that has been read."""

    def read(self, path: str) -> bytes:
        oid = self.entries[path].oid
        self.used[path] = oid
        return lfs.content(self._store.repo, self._store.objects.read(oid) or b"")

    def copy_image(self, address: str, named_in: str, folder: Path) -> str:
        """Returns its name in the folder. The address starts at the file that has it, or at the workspace's root."""
        if re.match(r"\w+:|//", address):
            raise BadInput(
                later("the image {address} is not fetched.", address=address[:80]), later("Save it in the workspace.")
            )
        written = unquote(address)
        starts = (posixpath.dirname(named_in), "")
        places = [posixpath.normpath(posixpath.join(start, written)).lstrip("/") for start in starts]
        known = {tidy(path): path for path in self.entries}
        path = next((known[tidy(place)] for place in places if tidy(place) in known), None)
        if path is None:
            raise BadInput(
                later("the image {path} is not in the workspace.", path=written[:80]),
                later("Put it there, and save it."),
            )
        data = self.read(path)
        kind = next((kind for start, kind in _IMAGE_TYPES.items() if data.startswith(start)), None)
        if kind is None:
            raise BadInput(
                later("{path} is not a PNG, JPEG or GIF image.", path=path), later("Save it as one of those.")
            )
        if _END_MARKS[kind] not in data:
            raise BadInput(later("{path} is cut short.", path=path), later("Save the whole image again."))
        name = f"{slug(path, 60)}-{self.used[path][:8]}.{kind}"
        (folder / name).write_bytes(data)
        return name
