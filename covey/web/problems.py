"""How the page says that something failed."""

import re
from collections.abc import Sequence

from starlette.responses import Response

from covey.engine.workspace import Workspace
from covey.errors import CoveyError
from covey.translation import translated
from covey.web.rendering import render

_ON_THE_PAGE = re.compile(r"`covey (?:task|release|say|status|log|chain|resume|ja|answer|approve|change)\b")


def explained(error: CoveyError | OSError) -> str:
    """In the page's language, and without a hint that names a command which the page has a button for."""
    if not isinstance(error, CoveyError):
        return str(error)
    message, hint = map(translated, error.sentences)
    return message if _ON_THE_PAGE.search(hint) else f"{message} {hint}".rstrip()


def problem_page(
    workspace: Workspace, code: int, problem: str, *, may_pass: bool = False, typed: Sequence[str] = ()
) -> Response:
    """It reads nothing from the workspace, which may be what is broken. With `may_pass` it keeps trying again."""
    frame = {"version": "", "name": workspace.root.name, "remote_error": "", "page": "problem"}
    return render(
        "problem.html", code, **frame, problem=problem, is_missing=code == 404, may_pass=may_pass, typed=typed
    )
