"""File events that shorten a wait. They carry no work: whoever is woken reads the repository."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from covey.protocol import layout
from covey.store.repo_paths import POKE
from covey.store.store import Store

_KINDS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
]
_FOLDERS = [folder for folder in layout.FOLDERS if folder not in (layout.CHAT, layout.EVENTS)]
"""In those two nearly every write is covey's own, so edits there are left to polling."""


def poke(store: Store) -> None:
    """Tell whoever waits in this clone that the remote may have moved, or that a project's forge has news."""
    store.repo.poke_file.parent.mkdir(parents=True, exist_ok=True)
    store.repo.poke_file.write_bytes(os.urandom(8))


def _ref_folders(gitdir: Path, ref: str) -> tuple[Path, Path]:
    """The folders that may change when the ref moves."""
    return (gitdir / ref).parent, gitdir / "reftable"


class Watcher(events.FileSystemEventHandler):
    """Calls `wake` with the protocol file that was saved, with `POKE`, or with nothing when a ref moved."""

    def __init__(self, store: Store, wake: Callable[[str], None], *, files: bool = True) -> None:
        self._wake = wake
        self._observer = Observer()
        self._root = (store.checkout.repo() or store.repo).root
        self._files = files
        common = store.repo.common
        signals = store.repo.state / "signals"
        signals.mkdir(parents=True, exist_ok=True)
        refs = [*_ref_folders(common, store.ref), *_ref_folders(common, store.checkout.ref)]
        pokes = [signals]
        if store.remote:
            url = store.git.line("ls-remote", "--get-url", "--", store.shared_branch.remote).removeprefix("file://")
            for gitdir in (store.repo.root / url, store.repo.root / url / ".git"):
                pokes += _ref_folders(gitdir, store.checkout.ref)
        self._signal_of_folder = dict.fromkeys(map(str, refs), "") | dict.fromkeys(map(str, pokes), POKE)

    def __enter__(self) -> "Watcher":
        self._observer.start()
        for folder in self._signal_of_folder:
            self._watch(Path(folder), recursive=False)
        if self._files:
            self._watch(self._root, recursive=False)
            for name in _FOLDERS:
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
        path = os.fsdecode(event.dest_path or event.src_path)
        if path.endswith(".lock"):
            return
        signal = self._signal_of_folder.get(os.path.dirname(path))
        if signal is not None:
            self._wake(signal)
            return
        name = path.removeprefix(f"{self._root}/")
        if name in _FOLDERS and event.is_directory:
            self._watch(Path(path), recursive=True)
            self._wake(name)
        elif not event.is_directory and layout.is_protocol(name):
            self._wake(name)
