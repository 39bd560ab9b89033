"""The usual ways to mark an item or a heading of a plan as finished, in English, Polish and German."""

import re

_DONE = (
    r"(?:done|completed?|finished|fixed|resolved|implemented|shipped|cancell?ed|dropped|obsolete|won'?t ?(?:do|fix)"
    r"|zrobion[eya]|gotow[eya]|(?:u|za)kończon[eya]|wykonan[eya]|anulowan[eya]|erledigt|fertig|abgeschlossen)"
)
_TICK = r"(?:[✅✔✓☑☒🗹√]\ufe0f?|:(?:white_check_mark|heavy_check_mark|ballot_box_with_check|check):)"
_DATE = r"(?:(?:on |in |am )?v?\d[\d./: -]*)"
_REMARK = rf"(?:\s*[,:;—–-][^()\[\]]*|\s+(?:in|on|by|via|w|am)\s[^()\[\]]*|\s+{_DATE})?"
_BRACKETED = rf"[(\[]\s*(?:{_TICK}\s*)?{_DONE}{_REMARK}[.!]?\s*[)\]]"

_OPEN_BOX = re.compile(r"\[ ?\]\s*|[☐⬜]\s*")
_AT_START = re.compile(
    rf"\\?\[\s*(?:[xXvV×+-]|{_TICK})\s*\\?\](?![(\[])|\([xX]\)\s|{_TICK}|x \d{{4}}-\d\d-\d\d\s"
    rf"|(?i:{_BRACKETED}(?!\()|(?!complete\b){_DONE}(?:\s+{_DATE}|\s*\([^()]*\))?\s*(?::|[—–-]\s))"
    r"|(?:DONE|COMPLETED|FIXED|CANCELL?ED|ZROBIONE|ERLEDIGT)\s"
)
_AT_END = re.compile(
    rf"(?:\s{_TICK}\s*(?:\(?{_DONE}\b.*|{_DATE}|\([^()]*\))?|\s\[x\]|{_BRACKETED}|\s@(?:done|cancelled)(?:\([^()]*\))?"
    rf"|(?:\s(?:--?|[=-]>)|[—–→]|\bstatus:)\s*{_DONE}(?:\s+{_DATE}|\s*\([^()]*\))?"
    r"|(?-i:(?:[.:,)]\s+(?:DONE|COMPLETED?|FIXED)|(?<!\bto)(?<!\bas)(?<!\bis)(?<![A-Z])\sDONE)))[.!]?$",
    re.IGNORECASE,
)
_STRUCK = re.compile(r"(?:@\S+\s+)?(?:~~|<(?:s|del|strike)>)(.+?)(?:~~|</(?:s|del|strike)>)\s*(.*)", re.DOTALL)
_WHY_STRUCK = re.compile(rf"$|[(\[.,:;—–]|-(?!>)|{_TICK}|{_DONE}\b", re.IGNORECASE)
_TITLE = re.compile(
    rf"\W*(?:(?:recently|already|już|bereits) )?(?:{_DONE}|archived?|archiwum|archiv)"
    r"(?: (?:tasks|items|work|features|milestones|phases|so far|today|this \w+|zadania|aufgaben))?(?:\s*\(.*\))?\W*",
    re.IGNORECASE,
)
_ENDING_CHARS = 120


def has_open_box(text: str) -> bool:
    return bool(_OPEN_BOX.match(text))


def is_marked(text: str) -> bool:
    """Whether an item says that it is finished. `text` is its first paragraph, after the bullet."""
    box = _OPEN_BOX.match(text)
    text = text[box.end() if box else 0 :].replace("*", "").strip("_ \n")
    if _AT_START.match(text):
        return True
    struck = _STRUCK.match(text)
    if struck:  # a few words that are struck out and replaced are a correction
        return bool(_WHY_STRUCK.match(struck[2])) or (struck[1].count(" ") > 1 and len(struck[1]) > len(struck[2]))
    return any(_AT_END.search(line[-_ENDING_CHARS:]) for line in {text, text.partition("\n")[0]})


def heads_finished_work(title: str) -> bool:
    """Whether a heading, or a line that introduces a list, says that what follows is finished."""
    title = title.replace("*", "").strip(" :")
    return bool(_TITLE.fullmatch(title)) or is_marked(title)
