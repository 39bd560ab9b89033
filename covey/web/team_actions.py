"""Steering the whole team from the page, and settling what belongs to no task."""

from covey.engine.workspace import Workspace
from covey.operations import author, caps, dismissing, tasks, tickets, wake, wording
from covey.operations.views import steering_view
from covey.translation import _
from covey.web.routing import Action, Form


def wake_role(workspace: Workspace, form: Form) -> str:
    return wording.woken(wake.wake(workspace, form["role"]), on_page=True)


def pause(workspace: Workspace, form: Form) -> str:
    return wording.paused(author.pause(workspace, form["role"]), on_page=True)


def resume(workspace: Workspace, form: Form) -> str:
    """Without a role, only the team's pause ends, however often the button is pressed."""
    return wording.resumed(author.resume(workspace, form["role"], only_team_pause=not form["role"]))


def release(workspace: Workspace, form: Form) -> str:
    return wording.released(author.release(workspace, form["role"]), on_page=True)


def typed_limits(form: Form) -> str:
    """A form's three limits, written as a budget is at the other doors."""
    return "; ".join(f"{form[unit]} {unit}".removesuffix(" usd") for unit in ("usd", "tokens", "turns") if form[unit])


def set_cap(workspace: Workspace, form: Form) -> str:
    """With `task`, the task that the cap had stopped goes on."""
    said = steering_view.cap_set(caps.set_(workspace, form["span"], typed_limits(form), form["role"]))
    return f"{said} {wording.retried(tasks.retry(workspace, form['task']))}" if form["task"] else said


def dismiss(workspace: Workspace, form: Form) -> str:
    return str(dismissing.dismiss(workspace, form["id"]))


def correct(workspace: Workspace, form: Form) -> str:
    return wording.told(dismissing.correct(workspace, form["id"], form["text"]))


def retry_reply(workspace: Workspace, form: Form) -> str:
    tickets.retry(workspace, form["id"])
    return _("The reply is queued again.")


def cancel_reply(workspace: Workspace, form: Form) -> str:
    tickets.cancel(workspace, form["id"])
    return _("The reply will not be sent.")


ACTIONS: dict[str, Action] = {
    "/wake": wake_role,
    "/pause": pause,
    "/resume": resume,
    "/release": release,
    "/caps": set_cap,
    "/dismiss/{id}": dismiss,
    "/inbox/{id}/correct": correct,
    "/outbox/{id}/retry": retry_reply,
    "/outbox/{id}/cancel": cancel_reply,
}
