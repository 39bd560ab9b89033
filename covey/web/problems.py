"""How the page says that something failed."""

import re
from collections.abc import Sequence

from starlette.responses import Response

from covey.engine.workspace import Workspace
from covey.errors import CoveyError, Obstructed
from covey.translation import _, translated
from covey.web import navigation
from covey.web.rendering import render

_ON_THE_PAGE = re.compile(r"`covey (?:task|release|say|status|log|chain|resume|ja|answer|approve|change|save)\b")


def explained(error: CoveyError | OSError) -> str:
    """In the page's language, and without a hint that names a command which the page has a button for."""
    if not isinstance(error, CoveyError):
        return str(error)
    if isinstance(error, Obstructed):
        return _("Uncommitted changes in {paths} are in the way.").format(paths=", ".join(error.paths))
    message, hint = map(translated, error.sentences)
    return message if _ON_THE_PAGE.search(hint) else f"{message} {hint}".rstrip()


def problem_page(
    workspace: Workspace, code: int, problem: str, *, may_pass: bool = False, typed: Sequence[str] = ()
) -> Response:
    """With `may_pass` the page keeps trying again."""
    try:
        with workspace.read() as snapshot:
            links = navigation.links(snapshot)
    except (CoveyError, OSError):  # the workspace may be what is broken
        links = navigation.links(None)
    frame = {"version": "", "name": workspace.root.name, "remote_error": "", "page": "problem", "navigation": links}
    return render(
        "problem.html", code, **frame, problem=problem, is_missing=code == 404, may_pass=may_pass, typed=typed
    )
