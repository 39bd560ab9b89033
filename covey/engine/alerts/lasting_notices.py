"""Notices that stand for as long as their cause lasts, and cost no commit meanwhile."""

from contextlib import suppress

from covey.engine.workspace import Workspace
from covey.errors import CoveyError
from covey.protocol.alerts.attention import RECENT
from covey.protocol.alerts.notice import Notice
from covey.protocol.layout import DISPATCHER
from covey.protocol.snapshot import Draft, Snapshot


def keep(workspace: Workspace, id: str, text: str, *, exact: bool = False) -> None:
    """An empty `text` takes the notice away. With `exact`, a notice that says something else is replaced at once."""

    def is_current(snapshot: Snapshot) -> bool:
        told = snapshot.get(Notice, id)
        if exact and told and told.body != text:
            return False
        return bool(told and snapshot.now - told.created < RECENT) if text else told is None

    def change(draft: Draft) -> None:
        if not is_current(draft):
            told = draft.get(Notice, id)
            if told:
                draft.write(told.path, None)
            if text:
                draft.put(Notice(id=id, body=text))
            draft.describe(DISPATCHER, text or f"{id} works again")

    with workspace.read() as snapshot:
        if is_current(snapshot):
            return
    with suppress(CoveyError):  # the dispatcher says why it cannot commit
        workspace.transact(change)
