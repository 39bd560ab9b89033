"""What to do with a conversation that has grown too long: shorten it, or hand over."""

from dataclasses import replace

from covey.protocol.formats.text import one_line
from covey.runtimes.api.conversation import History, ModelStep, ToolResult

_DROPPED = "[Dropped to make room. Ask again if you need it, a little at a time.]"
_BULKY = 500
_CHANGES = ("write_file", "edit_file", "move_file", "delete_file")
_NOTE_CHARACTERS = 2000


def _bulk(result: ToolResult) -> int:
    return len(result.text) if result.repeatable and len(result.text) > _BULKY else 0


def bulk(entry: str | ModelStep) -> int:
    """Characters that could be dropped. Orders, inbox entries and the model's own words never are."""
    return sum(map(_bulk, entry.results)) if isinstance(entry, ModelStep) else 0


def shortened(history: History) -> History:
    """Without the older half of the bulk, and without signed reasoning, which any change before it voids."""
    owed = sum(map(bulk, history)) / 2
    shorter: History = []
    for entry in history:
        if isinstance(entry, ModelStep):
            results = []
            for result in entry.results:
                results.append(replace(result, text=_DROPPED) if owed > 0 and _bulk(result) else result)
                owed -= _bulk(result)
            entry = ModelStep(replace(entry.answer, native=()), tuple(results))
        shorter.append(entry)
    return shorter


def _listed(items: list[str]) -> str:
    return one_line("; ".join(dict.fromkeys(items)), _NOTE_CHARACTERS // 2)


def handover(history: History, reason: str) -> str:
    """A note for the next run, from what this one did and said. It costs no request."""
    steps = [entry for entry in history if isinstance(entry, ModelStep)]
    done = [(call, result) for step in steps for call, result in step.pairs() if not result.failed]
    changed = [result.text for call, result in done if call.name in _CHANGES]
    read = [str(call.arguments["path"]) for call, _ in done if call.name == "read_file" and call.arguments]
    others = [one_line(f"{call.name} {call.raw}", 120) for call, _ in done if not call.name.endswith(("file", "files"))]
    said = next((step.answer.text for step in reversed(steps) if step.answer.text.strip()), "")
    rows = [
        f"Done: {_listed(changed) or 'no file was written with the file tools'}.",
        read and f"Read: {_listed(read)}.",
        others and f"Also called: {_listed(others[-8:])}.",
        f"Open: {reason}",
        said and f"Last words: {one_line(said, _NOTE_CHARACTERS)}",
        "Next: compare the files with the order, and do what is missing.",
    ]
    return "\n".join(row for row in rows if isinstance(row, str) and row)
