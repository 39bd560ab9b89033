"""Whether a text is another under a new name. git judges that by lines, so it loses a chapter that is rewrapped too."""

from collections.abc import Mapping

_SHARE = 0.5
"""Of the longer text, as in git."""


def phrases_in(text: str) -> set[tuple[str, str, str]]:
    words = text.split()
    return set(zip(words, words[1:], words[2:], strict=False))


def pairs(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """For each of the new texts that is a version of an old one, that one's name. The closest pair up first."""
    before, after = ({name: phrases_in(text) for name, text in texts.items()} for texts in (old, new))
    shares = [
        (len(phrases & earlier) / max(len(phrases), len(earlier), 1), name, old_name)
        for name, phrases in after.items()
        for old_name, earlier in before.items()
    ]
    found: dict[str, str] = {}
    for share, name, old_name in sorted(shares, reverse=True):
        if share >= _SHARE and name not in found and old_name not in found.values():
            found[name] = old_name
    return found
