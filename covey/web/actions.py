"""What the author can do from the page. Each action calls an operation and says what came of it."""

import threading
from contextlib import suppress

from starlette.routing import Route

from covey.engine.workspace import Workspace
from covey.errors import BadInput, CoveyError
from covey.operations import author, board, chains, chat, tasks, wake, wording
from covey.operations.report_page import chain_line
from covey.operations.views import inbox_view
from covey.protocol.formats.text import one_line
from covey.protocol.inbox.receipt import ReceiptState
from covey.web.routing import Action, Form, action_route


def add(workspace: Workspace, form: Form) -> str:
    priority = form["priority"] or "5"
    if not (priority.isdecimal() and len(priority) == 1):
        raise BadInput(f"The priority is `{one_line(priority, 20)}`.", "Use 1 (first) to 9 (last).")
    added = tasks.add(
        workspace,
        form["title"],
        role=form["role"],
        body=form["body"],
        priority=int(priority),
        approval=bool(form["approval"]),
    )
    if added.is_queued:
        return f"Task {added.id} is not committed yet."  # a warning follows, and says why
    return f"Task {added.id} is created."


def move(workspace: Workspace, form: Form) -> str:
    return wording.moved(board.move(workspace, form["id"], form["column"]))


def cancel(workspace: Workspace, form: Form) -> str:
    return wording.cancelled(tasks.cancel(workspace, form["id"]))


def retry(workspace: Workspace, form: Form) -> str:
    return wording.retried(tasks.retry(workspace, form["id"]))


def note(workspace: Workspace, form: Form) -> str:
    return inbox_view.noted(workspace, tasks.note(workspace, form["id"], form["text"]))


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
        return f"It is in the inbox. {in_triage[0].to} replies in the chat."
    return wording.told(receipts)


def send(workspace: Workspace, form: Form) -> str:
    message = chat.send(workspace, form["id"], form["text"], person=form["person"])
    _reply_in_background(workspace, message.conversation)
    return ""


def wake_role(workspace: Workspace, form: Form) -> str:
    return wording.woken(wake.wake(workspace, form["role"]))


def pause(workspace: Workspace, form: Form) -> str:
    return wording.paused(author.pause(workspace, form["role"]))


def resume(workspace: Workspace, form: Form) -> str:
    return wording.resumed(author.resume(workspace, form["role"]))


def release(workspace: Workspace, form: Form) -> str:
    return wording.released(author.release(workspace, form["role"]))


def stop_chain(workspace: Workspace, form: Form) -> str:
    return chain_line(chains.stop(workspace, form["id"]))


def resume_chain(workspace: Workspace, form: Form) -> str:
    started = chains.resume(workspace, form["id"])
    return f"Chain {started.chain.id} is queued for a dispatcher. {started.caps}"


_ACTIONS: dict[str, Action] = {
    "/tasks": add,
    "/tasks/{id}/move": move,
    "/tasks/{id}/cancel": cancel,
    "/tasks/{id}/retry": retry,
    "/tasks/{id}/note": note,
    "/chains/{id}/stop": stop_chain,
    "/chains/{id}/resume": resume_chain,
    "/inbox": say,
    "/chat/{id}": send,
    "/wake": wake_role,
    "/pause": pause,
    "/resume": resume,
    "/release": release,
}


def routes(workspace: Workspace) -> list[Route]:
    return [action_route(workspace, path, action) for path, action in _ACTIONS.items()]
