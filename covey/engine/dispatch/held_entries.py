"""Texts that wait as possible answers when a dispatcher is about to exit."""

from collections.abc import Callable

from covey.engine.dispatch.turn_pool import Options
from covey.engine.workspace import Workspace
from covey.protocol.inbox import offers, receipt_lines
from covey.protocol.inbox.receipt import HELD, Receipt
from covey.protocol.snapshot import Draft, Snapshot


def pass_on(workspace: Workspace, options: Options, say: Callable[[str], None]) -> bool:
    """Deliver them as orders, since nothing would run when their time is up. Returns whether there were any."""
    if not options.claims or options.chain or options.standby:
        return False

    def held(snapshot: Snapshot) -> list[Receipt]:
        return [each for each in snapshot.find(Receipt, key=HELD) if not options.roles or each.to in options.roles]

    def change(draft: Draft) -> list[Receipt]:
        return [offers.pass_on(draft, each) for each in held(draft)]

    with workspace.read() as snapshot:
        if not held(snapshot):
            return False
    for receipt in workspace.transact(change):
        say(receipt_lines.line(receipt))
    return True
