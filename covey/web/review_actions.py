"""Answering a turn, approving its work and sending that back."""

import msgspec
from starlette.routing import Route

from covey.engine.workspace import Workspace
from covey.errors import BadInput
from covey.operations import author, replies, wording
from covey.operations.outcomes import AnswerEffect
from covey.protocol.formats.text import one_line
from covey.protocol.tasks.passage_comments import PassageComment
from covey.protocol.turns.turn import Turn
from covey.translation import _
from covey.web.routing import Form, action_route


def _shown_turn(workspace: Workspace, form: Form) -> Turn:
    """Answers and approvals name the turn that the author read, so that they never apply to newer work."""
    with workspace.read() as snapshot:
        turn = snapshot.get(Turn, form["id"])
    if turn is None:
        raise BadInput(_("There is no turn `{id}`.").format(id=one_line(form["id"], 40)))
    return turn


def _passages(form: Form) -> list[PassageComment]:
    try:
        comments = msgspec.json.decode(form["passages"] or "[]", type=list[PassageComment])
    except msgspec.DecodeError:
        raise BadInput(_("The comments cannot be read. Nothing was sent.")) from None
    return [comment for comment in comments if comment.text.strip()]


def answer(workspace: Workspace, form: Form) -> str:
    turn = _shown_turn(workspace, form)
    passages = _passages(form)
    outcome = author.answer(workspace, turn.task, form["text"], turn=turn.id, may_approve=False, passages=passages)
    return wording.answered(outcome)


def _approve(workspace: Workspace, form: Form, *, reply: str, comment: str) -> str:
    turn = _shown_turn(workspace, form)
    passages = _passages(form)
    messages = replies.held(workspace, turn.id)
    if messages and form["reply"]:  # the form had the reply's text, which may now be empty
        replies.edit(workspace, messages, reply)
    if messages:
        replies.require_current(workspace, messages, replies.exchange(workspace, messages))
    outcome = author.approve(workspace, turn.id, comment=comment, passages=passages)
    said = wording.answered(outcome)
    if (comment.strip() or passages) and outcome.effect is not AnswerEffect.OUTDATED:
        return " ".join([said, _("The team reads your comment in its next turn.")])
    return said


def approve(workspace: Workspace, form: Form) -> str:
    """`text` is a ticket's reply if the form names one, and else a comment."""
    if form["reply"]:
        return _approve(workspace, form, reply=form["text"], comment="")
    return _approve(workspace, form, reply="", comment=form["text"])


def decide(workspace: Workspace, form: Form) -> str:
    """One form has both buttons. Whatever is typed, and however it is sent, only the Approve button approves."""
    if form["decision"] == "approve":
        return _approve(workspace, form, reply=form["body"], comment=form["text"])
    if not (form["text"].strip() or _passages(form)):
        raise BadInput(_("Say what to change, so that the role knows why the work comes back."))
    return answer(workspace, form)


def routes(workspace: Workspace) -> list[Route]:
    return [
        action_route(workspace, "/turns/{id}/answer", answer),
        action_route(workspace, "/turns/{id}/approve", approve),
        action_route(workspace, "/turns/{id}/decide", decide),
    ]
