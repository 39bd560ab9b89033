"""The changes to projects and their pull requests: a list, a page for each, publishing and dropping."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from covey.engine.workspace import Workspace
from covey.operations import change_review, changes, publishing
from covey.translation import _
from covey.web import diffs
from covey.web.cached_workspace import CachedWorkspace
from covey.web.markdown import is_outside
from covey.web.routing import Form, Values, action_route, page_route


def changes_page(workspace: CachedWorkspace, request: Request) -> Values:
    return {"changes": change_review.listed(workspace)}


def change_page(workspace: CachedWorkspace, request: Request) -> Values | Response:
    by_line = "lines" in request.query_params
    facts, detail, files = change_review.in_full(workspace, request.path_params["id"], by_line=by_line)
    if facts.change.id != request.path_params["id"]:
        return RedirectResponse(f"/changes/{facts.change.id}", 303)
    link = facts.pull.url if is_outside(facts.pull.url) else ""
    return {"facts": facts, "detail": detail, "files": diffs.shown(files), "by_line": by_line, "link": link}


def publish(workspace: Workspace, form: Form) -> str:
    done = publishing.publish(workspace, form["id"])
    said = []
    if done.pushed:
        said.append(_("The change is on the branch {branch}.").format(branch=done.branch))
    if done.url:
        said.append(_("Its pull request: {url}").format(url=done.url))
    if done.waits:
        said += [_("The change is still to be published."), done.waits]
    return " ".join(said)


def drop(workspace: Workspace, form: Form) -> str:
    dropped = changes.drop(workspace, form["id"])
    return _("Change {id} is dropped with its unfinished tasks. Its commits are kept.").format(id=dropped.change.id)


def routes(workspace: CachedWorkspace) -> list[Route]:
    return [
        page_route(workspace, "/changes", "changes", changes_page),
        page_route(workspace, "/changes/{id}", "change", change_page),
        action_route(workspace, "/changes/{id}/publish", publish),
        action_route(workspace, "/changes/{id}/drop", drop),
    ]
