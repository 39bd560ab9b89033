"""File events that shorten a wait. They carry no work: whoever is woken reads the repository."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from covey.protocol import layout
from covey.store.store import Store

_KINDS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
]
POKE = "poke"


def poke(store: Store) -> None:
    """Tell whoever waits in this clone that the remote may have moved."""
    (store.site.state / "signals").mkdir(parents=True, exist_ok=True)
    (store.site.state / "signals" / POKE).write_bytes(os.urandom(8))


def _holding(gitdir: Path, ref: str) -> tuple[Path, Path]:
    """The folders that may change when the ref moves."""
    return (gitdir / ref).parent, gitdir / "reftable"


class Watcher(events.FileSystemEventHandler):
    """Calls `wake` with the protocol file that was saved, with `POKE`, or with nothing when a ref moved."""

    def __init__(self, store: Store, wake: Callable[[str], None], *, files: bool = True) -> None:
        self._wake, self._observer = wake, Observer()
        self._root = (store.checkout.site() or store.site).root
        self._files = files
        common = store.site.common
        self._signals = store.site.state / "signals"
        self._signals.mkdir(parents=True, exist_ok=True)
        refs = {*_holding(common, store.ref), *_holding(common, store.checkout.ref)}
        self._remote: set[Path] = set()
        if store.remote:
            url = store.git.line("ls-remote", "--get-url", "--", store.binding.remote).removeprefix("file://")
            nearby = store.site.root / url
            self._remote = {
                folder for gitdir in (nearby, nearby / ".git") for folder in _holding(gitdir, store.checkout.ref)
            }
        self._flat = {*refs, *self._remote, self._signals}

    def __enter__(self) -> "Watcher":
        self._observer.start()
        for folder in self._flat:
            self._watch(folder, recursive=False)
        if self._files:
            self._watch(self._root, recursive=False)
            for name in layout.FOLDERS:
                self._watch(self._root / name, recursive=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._observer.stop()
        self._observer.join()

    def _watch(self, folder: Path, *, recursive: bool) -> None:
        with suppress(KeyError):  # a watch dies with its folder, which git removes and makes again
            self._observer.unschedule(ObservedWatch(str(folder), recursive=recursive, event_filter=_KINDS))
        with suppress(OSError):  # out of watches: polling finds it later
            if folder.is_dir():
                self._observer.schedule(self, str(folder), recursive=recursive, event_filter=_KINDS)

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        path = Path(os.fsdecode(event.dest_path or event.src_path))
        if path.name.endswith(".lock"):
            return
        if path.parent == self._signals or path.parent in self._remote:
            self._wake(POKE)
        elif path.parent in self._flat:
            self._wake("")
        elif path.is_relative_to(self._root):
            name = path.relative_to(self._root).as_posix()
            if event.is_directory and name in layout.FOLDERS:
                self._watch(path, recursive=True)
                self._wake(name)
            elif not event.is_directory and layout.is_protocol(name):
                self._wake(name)
