"""The pages of one committed file or folder: its text, its versions, and what is behind a passage."""

from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from covey.checks.book.fidelity import NOT_SAID
from covey.errors import BadInput
from covey.operations import passages, reading
from covey.operations.reading import CommittedFile
from covey.protocol.book import contents
from covey.protocol.history.side_by_side import side_by_side
from covey.protocol.history.word_diff import is_prose
from covey.protocol.layout import inside
from covey.translation import _, translated
from covey.web import comparing
from covey.web.cached_workspace import CachedWorkspace
from covey.web.routing import Values, page_route
from covey.web.typeset import TextLinks, typeset

_LISTED_FILES = 500
_LISTED_VERSIONS = 30
_LONGEST_TYPESET = 1_000_000
"""In characters. A longer text is shown as it is written."""
_MOST_NUMBERED = 5000
_BOOK_FOLDERS = (contents.CHAPTERS, contents.PARATEXT)


def address(page: str, path: str, **query: str | int) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"/{page}/{quote(path)}?{urlencode(given)}".removesuffix("?")


def number(text: str | None, default: int = 0) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 10 else default


def _asked_file(workspace: CachedWorkspace, request: Request) -> CommittedFile:
    path = request.path_params.get("path", "").rstrip("/")
    return reading.require(workspace, path, request.query_params.get("at", ""))


def _is_in_book(file: CommittedFile) -> bool:
    return any(inside(file.path, folder) for folder in _BOOK_FOLDERS)


def _is_markdown(file: CommittedFile) -> bool:
    return file.path.lower().endswith((".md", ".markdown"))


def _about(workspace: CachedWorkspace, file: CommittedFile) -> Values:
    return {"file": file, "title": reading.title_of(workspace, file), "address": address}


def file_page(workspace: CachedWorkspace, request: Request) -> Values:
    file = _asked_file(workspace, request)
    at = request.query_params.get("at", "")
    values = _about(workspace, file) | {"at": at, "is_in_book": _is_in_book(file)}
    if file.is_folder:
        files = reading.inside(workspace, file)
        start = number(request.query_params.get("from"))
        end = start + _LISTED_FILES
        return values | {"shape": "folder", "files": files[start:end], "more_from": end if end < len(files) else 0}
    text = reading.text_of(workspace, file)
    if text is None:
        return values | {"shape": "picture" if reading.picture_of(workspace, file) else "other"}
    here = number(request.query_params.get("line"))
    if _is_markdown(file) and len(text) <= _LONGEST_TYPESET:
        return values | _typeset(workspace, file, text, at, here) | _neighbours(workspace, file)
    lines = text.removesuffix("\n").split("\n")
    shape = "lines" if len(lines) <= _MOST_NUMBERED else "whole"
    return values | {"shape": shape, "lines": lines, "here": here, "is_prose": is_prose(file.path)}


def _typeset(workspace: CachedWorkspace, file: CommittedFile, text: str, at: str, here: int) -> Values:
    def file_address(written: str) -> str:
        found = reading.beside(workspace, file, written) if written else None
        return address("files", found.path, at=at) if found else ""

    def image_address(written: str) -> str:
        found = reading.beside(workspace, file, written)
        if found is None or reading.picture_of(workspace, found) is None:
            return ""
        return address("images", found.path, at=at, version=found.entry.oid[:8])

    links = TextLinks(
        passage=lambda first, last: address("passage", file.path, at=file.commit, line=first, last=last),
        quotation=lambda number: address("quotation", file.path, at=file.commit, number=number),
        file=file_address,
        image=image_address,
    )
    with workspace.read() as snapshot:
        configured = snapshot.team.config.language_code
    quotations = passages.quotations(workspace, file, text)
    language = reading.language_of(text, file.path, configured) if _is_in_book(file) else ""
    html = typeset(text, links, quotations, language=language, here=here)
    return {"shape": "typeset", "html": html, "text_language": language, "has_quotations": bool(quotations)}


def _neighbours(workspace: CachedWorkspace, file: CommittedFile) -> Values:
    """The texts before and after it in its edition."""
    files = reading.below(workspace, file.commit, *_BOOK_FOLDERS) if _is_in_book(file) else {}
    books = (contents.contents(files, edition).paths for edition in (contents.ORIGINAL, *contents.editions(files)))
    paths = next((paths for paths in books if file.path in paths), [file.path])
    at = paths.index(file.path)

    def titled(some: list[str]) -> list[tuple[str, str]]:
        return [(path, reading.title_of(workspace, files[path])) for path in some]

    return {"before": titled(paths[:at][-1:]), "after": titled(paths[at + 1 : at + 2])}


def image(workspace: CachedWorkspace, request: Request) -> Response:
    picture = reading.picture_of(workspace, _asked_file(workspace, request))
    if picture is None:
        raise BadInput(_("That is not a PNG, JPEG or GIF picture."))
    return Response(picture.data, media_type=picture.media_type)


def passage_page(workspace: CachedWorkspace, request: Request) -> Values:
    file = _asked_file(workspace, request)
    first = number(request.query_params.get("line"), 1)
    last = number(request.query_params.get("last"), first)
    lines = reading.require_text(workspace, file).split("\n")
    history = passages.history(workspace, file, first, last)
    passage = "\n".join(lines[max(first, 1) - 1 : last])
    return _about(workspace, file) | {"history": history, "line": first, "passage": passage}


def quotation_page(workspace: CachedWorkspace, request: Request) -> Values:
    file = _asked_file(workspace, request)
    line, traced = passages.trace(workspace, file, number(request.query_params.get("number")))
    source = reading.find(workspace, reading.commit_named(workspace), traced.path) if traced.path else None
    return _about(workspace, file) | {
        "line": line,
        "traced": traced,
        "objection": "" if traced.fault == NOT_SAID else translated(traced.fault),
        "source_title": reading.title_of(workspace, source) if source else traced.path,
    }


def versions_page(workspace: CachedWorkspace, request: Request) -> Values:
    file = _asked_file(workspace, request)
    if file.is_folder:
        raise BadInput(_("A folder has no versions. Choose one of its files."))
    most = number(request.query_params.get("most"), _LISTED_VERSIONS)
    if _is_in_book(file):
        others = list(reading.below(workspace, file.commit, *_BOOK_FOLDERS))
    else:
        folder = reading.require(workspace, file.path.rpartition("/")[0], file.commit)
        others = [other.path for other in reading.inside(workspace, folder)[:_LISTED_FILES] if not other.is_folder]
    return _about(workspace, file) | {
        "versions": reading.versions(workspace, file, most),
        "most": most,
        "others": [path for path in others if path != file.path],
    }


def compare_page(workspace: CachedWorkspace, request: Request) -> Values:
    """Each side is named as `COMMIT:PATH`, or as `:PATH` for the latest version."""
    sides = []
    for side in ("left", "right"):
        at, _colon, path = request.query_params.get(side, "").partition(":")
        sides.append(reading.require(workspace, path, at))
    left, right = sides
    prose = is_prose(left.path) and is_prose(right.path)
    is_markdown = _is_markdown(left) and _is_markdown(right)
    texts = [reading.require_text(workspace, file) for file in sides]
    return _about(workspace, right) | {
        "sides": [(file, reading.last_change(workspace, file)) for file in sides],
        "runs": side_by_side(*texts, prose=prose, shown=comparing.styled if is_markdown else comparing.as_written),
        "is_prose": prose,
    }


def routes(workspace: CachedWorkspace) -> list[Route]:
    return [
        page_route(workspace, "/files", "file", file_page),
        page_route(workspace, "/files/{path:path}", "file", file_page),
        page_route(workspace, "/images/{path:path}", "file", image),
        page_route(workspace, "/passage/{path:path}", "passage", passage_page),
        page_route(workspace, "/quotation/{path:path}", "quotation", quotation_page),
        page_route(workspace, "/versions/{path:path}", "versions", versions_page),
        page_route(workspace, "/compare", "compare", compare_page),
    ]
