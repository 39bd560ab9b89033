"""Writing to the inbox and in the chat."""

import threading
from contextlib import suppress

from starlette.routing import Route

from covey.engine.workspace import Workspace
from covey.errors import CoveyError
from covey.operations import author, chat, wording
from covey.protocol.inbox.receipt import ReceiptState
from covey.translation import _
from covey.web.routing import Action, Form, action_route


def _reply_in_background(workspace: Workspace, conversation: str) -> None:
    def reply() -> None:
        with suppress(CoveyError):  # the message is committed, and the next dispatcher replies
            chat.reply(workspace, conversation)

    threading.Thread(target=reply, name="reply", daemon=True).start()


def say(workspace: Workspace, form: Form) -> str:
    receipts = author.tell(workspace, form["text"])
    in_triage = [receipt for receipt in receipts if receipt.state is ReceiptState.TRIAGE]
    for receipt in in_triage:
        _reply_in_background(workspace, receipt.to)
    if in_triage and len(receipts) == 1:
        return _("It is in the inbox. {role} replies in the chat.").format(role=in_triage[0].to)
    return wording.told(receipts)


def send(workspace: Workspace, form: Form) -> str:
    message = chat.send(workspace, form["id"], form["text"], person=form["person"])
    _reply_in_background(workspace, message.conversation)
    return ""


_ACTIONS: dict[str, Action] = {"/inbox": say, "/chat/{id}": send}


def routes(workspace: Workspace) -> list[Route]:
    return [action_route(workspace, path, action) for path, action in _ACTIONS.items()]
