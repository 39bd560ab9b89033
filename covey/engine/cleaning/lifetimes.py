"""Going over all that covey holds, for `covey clean` and for a dispatcher."""

from contextlib import suppress
from datetime import timedelta

from covey.engine.cleaning import in_clone, on_machine
from covey.engine.cleaning.holdings import Cleaner, Worth
from covey.engine.cleaning.work_values import WorkValues
from covey.engine.workspace import Workspace
from covey.errors import BadInput, CoveyError

_LAST_TIME = "cleaned"
_EVERY = timedelta(days=1)


def clean(workspace: Workspace | None, cleaner: Cleaner) -> None:
    values = None
    if workspace:
        values = WorkValues(workspace)
        try:
            in_clone.clean(workspace, cleaner, values)
        except BadInput as error:
            workspace.warn(f"{error} Until then, what covey holds in this workspace is not cleaned.")
            values = None
    on_machine.clean(cleaner, values)


def free_expired(workspace: Workspace) -> None:
    """Once a day in each clone. At any other time it reads one small file."""
    now = workspace.now()
    last = workspace.repo.local.load(_LAST_TIME)
    if isinstance(last, float) and 0 <= now.timestamp() - last < _EVERY.total_seconds():
        return
    cleaner = Cleaner(now, Worth.EXPIRED, reports=False)
    with suppress(CoveyError, OSError):  # it is tried again tomorrow, and `covey clean` says what is wrong
        clean(workspace, cleaner)
    with suppress(OSError):
        workspace.repo.local.save(_LAST_TIME, now.timestamp())
