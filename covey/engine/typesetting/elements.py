"""Pandoc's document tree, as its JSON has it: `{"t": kind, "c": content}`."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any

Element = dict[str, Any]

SPACES = ("Space", "SoftBreak", "LineBreak")


def element(kind: str, content: Any = None) -> Element:
    return {"t": kind} if content is None else {"t": kind, "c": content}


def content(item: Element) -> Any:
    return item.get("c")


def attributes(id: str = "", classes: Sequence[str] = (), pairs: dict[str, str] | None = None) -> list[Any]:
    return [id, list(classes), [list(pair) for pair in (pairs or {}).items()]]


def from_text(text: str) -> list[Element]:
    spaced = [part for word in text.split() for part in (element("Space"), element("Str", word))]
    return spaced[1:]


def paragraph(text: str) -> Element:
    return element("Para", from_text(text))


def styled(style: str, blocks: list[Element]) -> Element:
    """Blocks with a named style in Word, and a class of that name in the EPUB."""
    return element(
        "Div", [attributes(classes=[style.lower().replace(" ", "-")], pairs={"custom-style": style}), blocks]
    )


def rewritten(tree: Any, rewrite: Callable[[Element], list[Element]]) -> Any:
    """A copy in which each element is replaced by what `rewrite` gives for it, the inner ones first."""
    if not isinstance(tree, list):
        return tree
    result = []
    for item in tree:
        if not isinstance(item, dict):
            result.append(rewritten(item, rewrite))
        elif isinstance(item.get("c"), list):
            result += rewrite(element(item["t"], rewritten(item["c"], rewrite)))
        else:
            result += rewrite(item)
    return result


def with_words_joined(tree: Any) -> Any:
    """A paragraph's plain words become one element, which makes every later step several times faster."""
    if isinstance(tree, dict):
        return element(tree["t"], with_words_joined(tree.get("c")))
    if not isinstance(tree, list):
        return tree
    result = []
    for is_plain, run in groupby(tree, lambda item: isinstance(item, dict) and item["t"] in ("Str", "Space")):
        items = list(run)
        if is_plain and len(items) > 2:  # a space at either end stays one, so that Pandoc can trim it
            result += [items[0], element("Str", plain_text(items[1:-1])), items[-1]]
        else:
            result += map(with_words_joined, items)
    return result


def leaves(tree: Any) -> Iterator[Element]:
    """The words and spaces in reading order, without those of footnotes."""
    if isinstance(tree, list):
        for item in tree:
            yield from leaves(item)
    elif isinstance(tree, dict):
        if tree["t"] == "Str" or tree["t"] in SPACES:
            yield tree
        elif tree["t"] != "Note":
            yield from leaves(tree.get("c"))


def plain_text(tree: Any) -> str:
    return "".join(leaf.get("c", " ") for leaf in leaves(tree))
