"""Importing the files that the author drops on the Book page."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from covey.engine.importing.placing import Arrival, ImportedText
from covey.engine.workspace import Workspace
from covey.errors import BadInput, Busy, CoveyError
from covey.operations import importing
from covey.protocol.formats.text import one_line, printable
from covey.protocol.speech.file_names import TRANSCRIPTS
from covey.translation import _, translated
from covey.web import cached_workspace
from covey.web.auth import UPLOAD_PATH
from covey.web.problems import explained
from covey.web.rendering import render

ENCODINGS = ("cp1250", "cp1252", "iso-8859-2", "utf-16")
_LONGEST_NAME_BYTES = 255


class UploadOutcome(NamedTuple):
    message: str
    choices: Sequence[tuple[str, str]] = ()
    """The id and the description of each conversation that can be chosen from an export."""
    code: int = 200


def _saved(uploads: Sequence[UploadFile], folder: Path) -> list[Path]:
    """Under their own names, which name the transcripts."""
    files = []
    for upload in uploads:
        name = PureWindowsPath(printable(upload.filename or "")).name  # it takes both kinds of slash
        if name in ("", os.pardir):
            raise BadInput(_("One of the files has no name."))
        if len(name.encode()) > _LONGEST_NAME_BYTES:
            raise BadInput(_("The name of {name} is too long. Rename the file.").format(name=one_line(name, 40)))
        file = folder / name
        if file.exists():
            raise BadInput(_("Two of the files are named {name}. Import them one by one.").format(name=name))
        with file.open("wb") as copy:
            shutil.copyfileobj(upload.file, copy)
        files.append(file)
    return files


def _arrival(text: ImportedText) -> str:
    if text.arrival is Arrival.KNOWN:
        said = [_("{source} is already in {path}.")]
    elif text.arrival is Arrival.NEW:
        said = [_("{source} is now in {path}.")]
    else:
        said = [_("What is new in {source} was added to {path}.")]
    if text.had_secrets:
        said.append(_("A key or password in it was replaced with [secret]."))
    if text.had_names:
        said.append(_("Forbidden names in it were replaced with [name]."))
    return " ".join(said).format(source=text.source, path=text.path)


def _import(workspace: Workspace, form: FormData, folder: Path) -> UploadOutcome:
    uploads = [file for file in form.getlist("files") if isinstance(file, UploadFile) and (file.filename or file.size)]
    if not uploads:
        raise BadInput(_("Choose the files to import."))
    match = [words for words in form.getlist("match") if isinstance(words, str) and words.strip()]
    encoding = str(form.get("encoding", ""))
    files = _saved(uploads, folder)
    outcome = importing.import_files(workspace, files, match=match, encoding=encoding, encoding_option="")
    lines = [
        *map(_arrival, outcome.texts),
        *(_("Left out: {cause}").format(cause=translated(why)) for why in outcome.left_out),
    ]
    if outcome.to_choose:
        lines.append(_("The export holds several conversations, and none was imported yet. Choose those for the book."))
    return UploadOutcome("\n".join(lines), [(chat.id, f"{chat.title} ({chat.last_day})") for chat in outcome.to_choose])


def _outcome(workspace: Workspace, form: FormData) -> UploadOutcome:
    warnings: list[str] = []
    cached_workspace.warnings.set(warnings)
    with tempfile.TemporaryDirectory(prefix="covey-") as folder:
        try:
            outcome = _import(workspace, form, Path(folder))
        except (CoveyError, OSError) as error:
            outcome = UploadOutcome(explained(error), code=503 if isinstance(error, Busy | OSError) else 400)
    message = "\n".join([outcome.message, *warnings]).replace(folder + os.sep, "")
    return outcome._replace(message=printable(message))


def route(workspace: Workspace) -> Route:
    async def endpoint(request: Request) -> Response:
        async with request.form() as form:
            message, choices, code = await run_in_threadpool(_outcome, workspace, form)
        if "application/json" in request.headers.get("accept", ""):
            return JSONResponse({"message": message, "choices": choices}, code)
        if code != 200 or choices:
            problem = "\n".join([message, *(description for _id, description in choices)])
            return render("problem.html", code, problem=problem, typed=[])
        return RedirectResponse(f"/files/{TRANSCRIPTS}", 303)

    return Route(UPLOAD_PATH, endpoint, methods=["POST"])
