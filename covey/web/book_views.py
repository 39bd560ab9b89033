"""The Book page and its downloads. `routes` has everything that belongs to reading."""

from starlette.requests import Request
from starlette.responses import FileResponse, RedirectResponse, Response
from starlette.routing import Route

from covey.errors import BadInput
from covey.operations import book_build, book_state, reading
from covey.protocol.book import contents, updating
from covey.protocol.speech.file_names import TRANSCRIPTS
from covey.translation import _
from covey.web import book_actions, file_views, uploads
from covey.web.auth import MAX_UPLOAD_BYTES
from covey.web.cached_workspace import CachedWorkspace
from covey.web.routing import Values, page_route


def book_page(workspace: CachedWorkspace, request: Request) -> Values | Response:
    with workspace.read() as snapshot:
        if not reading.has_book(snapshot):
            return RedirectResponse("/files", 303)
    state = book_state.state(workspace)
    tip = reading.commit_named(workspace)
    texts = reading.below(workspace, tip, contents.CHAPTERS, contents.PARATEXT)
    canon = reading.below(workspace, tip, reading.CANON)
    book = contents.contents(texts)
    in_editions = {
        path for edition in (contents.ORIGINAL, *state.editions) for path in contents.contents(texts, edition).paths
    }
    left_out = [path for path in texts if path not in in_editions and path.lower().endswith(".md")]
    transcripts = [path for path in reading.below(workspace, tip, TRANSCRIPTS) if not path.endswith("/README.md")]
    return {
        "state": state,
        "titles": reading.titles_of(workspace, (texts | canon).values()),
        "paratext": [path for path in book.paths if path not in book.chapters],
        "left_out": {path: contents.rival_of(path, book) for path in left_out},
        "canon": list(canon),
        "transcripts": len(transcripts),
        "transcripts_folder": TRANSCRIPTS,
        "is_update_due": updating.is_due(state),
        "in_edition": contents.in_edition,
        "address": file_views.address,
        "upload_bytes": MAX_UPLOAD_BYTES,
        "encodings": uploads.ENCODINGS,
    }


def download(workspace: CachedWorkspace, request: Request) -> Response:
    file = book_build.built_file(workspace, request.path_params["name"])
    if file is None:
        raise BadInput(_("That file has not been built. Build the book first."))
    return FileResponse(file, filename=f"{workspace.root.name}{file.name.removeprefix('book')}")


def routes(workspace: CachedWorkspace) -> list[Route]:
    return [
        page_route(workspace, "/book", "book", book_page),
        page_route(workspace, "/build/{name}", "book", download),
        *file_views.routes(workspace),
        *book_actions.routes(workspace),
        uploads.route(workspace),
    ]
