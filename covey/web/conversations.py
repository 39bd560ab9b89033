"""The Inbox and Chat pages."""

from functools import partial

from starlette.requests import Request
from starlette.routing import Route

from covey.engine.chat.triage_now import dispatcher_is_here
from covey.errors import BadInput
from covey.operations import chat, inbox_history
from covey.protocol.chat.chat_wording import remark_without_commands
from covey.protocol.chat.message import GROUP
from covey.protocol.inbox.receipt import remark_of
from covey.translation import _
from covey.web.cached_workspace import CachedWorkspace
from covey.web.routing import Values, page_route


def _before(request: Request) -> int | None:
    typed = request.query_params.get("before", "")
    if typed and not (typed.isdecimal() and len(typed) < 10):
        raise BadInput(_("There is no such page."))
    return int(typed) if typed else None


def inbox_page(workspace: CachedWorkspace, request: Request) -> Values:
    before = _before(request)
    return {"inbox": inbox_history.page(workspace, before), "before": before, "remark_of": remark_of}


def chat_page(workspace: CachedWorkspace, request: Request) -> Values:
    with workspace.read() as snapshot:
        team = snapshot.team
        id = request.path_params.get("id") or team.name(team.lead) or GROUP
    before = _before(request)
    conversation = chat.read(workspace, id, before=before)
    needs_dispatcher = any(task.needs_dispatcher for task in conversation.underway)
    return {
        "conversation": conversation,
        "before": before,
        "headings": chat.conversations(workspace),
        "people": team.config.people,
        "remark_of": partial(remark_without_commands, roles=[role.name for role in team.roles]),
        # With a remote, a dispatcher may run on another machine.
        "unattended": needs_dispatcher and not (workspace.store.remote or dispatcher_is_here(workspace)),
    }


def routes(workspace: CachedWorkspace) -> list[Route]:
    return [
        page_route(workspace, "/inbox", "inbox", inbox_page),
        page_route(workspace, "/chat", "chat", chat_page),
        page_route(workspace, "/chat/{id}", "chat", chat_page),
    ]
