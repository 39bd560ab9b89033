"""The process that `background_transfer.start` runs: it fetches, and pushes what waits in the offline queue."""

import sys
from contextlib import suppress
from pathlib import Path

from covey.engine.workspace import Workspace
from covey.errors import CoveyError

if __name__ == "__main__":
    with suppress(CoveyError), Workspace(Path(sys.argv[1])) as workspace:
        workspace.store.refresh()
        workspace.replay()
