"""What the author can do while reading. Each action calls an operation and says what came of it."""

from starlette.routing import Route

from covey.engine.workspace import Workspace
from covey.errors import CoveyError
from covey.operations import book_build, book_state, forbid, passages, reading, save, undo, wording
from covey.protocol.formats.text import listed
from covey.translation import _, ngettext, translated
from covey.web.file_views import number
from covey.web.problems import explained
from covey.web.routing import Action, Form, action_route


def order_change(workspace: Workspace, form: Form) -> str:
    file = reading.require(workspace, form["path"], form["at"])
    receipts = passages.order_change(workspace, file, number(form["line"], 1), form["passage"], form["text"])
    if len(receipts) == 1 and receipts[0].task:
        return _("{role} has your order, with the passage.").format(role=receipts[0].to)
    return wording.told(receipts)


def undo_turn(workspace: Workspace, form: Form) -> str:
    files = [str(workspace.root / form["path"])] if form["path"] else []
    undone = undo.undo(workspace, form["id"], files)
    paths = translated(listed([file.edit.path for file in undone.files]))
    return _("Undone in {files}. The undo is among the versions, and can be undone too.").format(files=paths)


def build(workspace: Workspace, form: Form) -> str:
    built = book_build.build(workspace, edition=form["edition"])
    lines = list(map(translated, built.warnings))
    if built.unsaved:
        unsaved = translated(listed(built.unsaved))
        lines.append(_("Your uncommitted changes to {files} are not in it.").format(files=unsaved))
    for format, error in (built.skipped | built.failures).items():
        lines.append(_("There is no {format}: {cause}").format(format=format.upper(), cause=explained(error)))
    if not built.files:
        raise CoveyError("\n".join(lines))
    formats = ", ".join(file.suffix.removeprefix(".").upper() for file in built.files)
    return "\n".join([_("The book is ready to download as {formats}.").format(formats=formats), *lines])


def save_edits(workspace: Workspace, form: Form) -> str:
    """Only the files that the page named: others may have been changed since."""
    shown = form["files"].splitlines()
    files = [str(workspace.root / path) for path in book_state.state(workspace).unsaved if path in shown]
    saved = save.save(workspace, files) if files else []
    if not saved:
        return _("There is nothing to save.")
    return _("Saved: {files}.").format(files=translated(listed(saved)))


def update(workspace: Workspace, form: Form) -> str:
    outcome = book_state.update(workspace)
    queued = len(outcome.queued) + outcome.queued_already
    if not (queued or outcome.left_out):
        return _("Every fact check and translation is up to date.")
    lines = [
        ngettext("{count} chain is in the queue.", "{count} chains are in the queue.", queued).format(count=queued)
    ]
    if outcome.left_out:
        lines.append(_("The queue has no room for the rest. Do this again when it is through."))
    return "\n".join(lines)


def forbid_name(workspace: Workspace, form: Form) -> str:
    added = forbid.forbid(workspace, form["name"])
    lines = [_("The name is forbidden from now on.") if added.is_new else _("The name was forbidden already.")]
    if added.nominative:
        lines.append(_("It seems to be a form of {name}, which is forbidden too.").format(name=added.nominative))
    if added.was_missing:
        lines.append(_("This machine had no copy of the list, so it holds only this name. Add the others too."))
    elif added.has_remote and added.is_new:
        copy = _("Copy {file} to each other machine of the team. Until then, those run no turns.")
        lines.append(copy.format(file=added.file))
    if not added.places:
        return "\n".join([*lines, _("None of your files holds it.")])
    remedy = _("Nothing was removed, and earlier versions keep it. Ask the team to rewrite these passages:")
    return "\n".join([*lines, remedy, *map(translated, added.places)])


_ACTIONS: dict[str, Action] = {
    "/book/order": order_change,
    "/book/build": build,
    "/book/save": save_edits,
    "/book/update": update,
    "/book/forbid": forbid_name,
    "/turns/{id}/undo": undo_turn,
}


def routes(workspace: Workspace) -> list[Route]:
    return [action_route(workspace, path, action) for path, action in _ACTIONS.items()]
