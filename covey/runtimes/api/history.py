"""What to do with a conversation that has grown too long: shorten it, or hand over."""

from dataclasses import replace

from covey.protocol.formats.text import one_line
from covey.runtimes.api.conversation import History, ModelStep, ToolResult
from covey.runtimes.api.media import PDF

_DROPPED = "[Dropped to make room. Ask again if you need it, a little at a time.]"
_LONG_RESULT = 500
_CHANGES = ("write_file", "edit_file", "move_file", "delete_file")
_NOTE_CHARACTERS = 2000


def _droppable(result: ToolResult) -> int:
    if result.media:
        return result.media.characters
    return len(result.text) if result.repeatable and len(result.text) > _LONG_RESULT else 0


def droppable(part: str | ModelStep) -> int:
    """Characters that could be dropped. Orders, inbox entries and the model's own words never are."""
    return sum(map(_droppable, part.results)) if isinstance(part, ModelStep) else 0


def shortened(history: History) -> History:
    """Drop the older half of the long results, and all reasoning that the server can do without."""
    to_drop = sum(map(droppable, history)) / 2
    shorter: History = []
    for part in history:
        if isinstance(part, ModelStep):
            results = []
            for result in part.results:
                results.append(ToolResult(_DROPPED, result.failed) if to_drop > 0 and _droppable(result) else result)
                to_drop -= _droppable(result)
            part = ModelStep(replace(part.answer, native=part.answer.lasting), tuple(results))
        shorter.append(part)
    return shorter


def without_new_media(history: History) -> History | None:
    """The last step's PDFs as text, or if it has none its images; many servers take images alone. `None` if neither."""
    steps = [(place, part) for place, part in enumerate(history) if isinstance(part, ModelStep)]
    if not steps:
        return None
    place, step = steps[-1]
    types = {result.media.type for result in step.results if result.media}
    if not types:
        return None
    refused = {PDF} if PDF in types else types
    results = []
    for result in step.results:
        if result.media and result.media.type in refused:
            result = ToolResult(result.media.as_text().encode(errors="replace").decode(), repeatable=True)
        results.append(result)
    return [*history[:place], replace(step, results=tuple(results)), *history[place + 1 :]]


def _listed(items: list[str]) -> str:
    return one_line("; ".join(dict.fromkeys(items)), _NOTE_CHARACTERS // 2)


def handover(history: History, reason: str) -> str:
    """A note for the next run, from what this one did and said. It costs no request."""
    steps = [part for part in history if isinstance(part, ModelStep)]
    done = [(call, result) for step in steps for call, result in step.pairs() if not result.failed]
    changed = [result.text for call, result in done if call.name in _CHANGES]
    read = [str(call.arguments["path"]) for call, _ in done if call.name == "read_file" and call.arguments]
    others = [one_line(f"{call.name} {call.raw}", 120) for call, _ in done if not call.name.endswith(("file", "files"))]
    said = next((step.answer.text for step in reversed(steps) if step.answer.text.strip()), "")
    rows = [f"Done: {_listed(changed) or 'no file was written with the file tools'}."]
    if read:
        rows.append(f"Read: {_listed(read)}.")
    if others:
        rows.append(f"Also called: {_listed(others[-8:])}.")
    rows.append(f"Open: {reason}")
    if said:
        rows.append(f"Last words: {one_line(said, _NOTE_CHARACTERS)}")
    rows.append("Next: compare the files with the order, and do what is missing.")
    return "\n".join(rows)
