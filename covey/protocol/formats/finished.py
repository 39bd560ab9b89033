"""The usual ways to mark an item or a heading of a plan as finished, in English, Polish and German."""

import re

# Patterns are compiled when they are first used, since most commands read no plan.
_DONE = (
    r"(?:done|completed?|finished|fixed|resolved|implemented|shipped|cancell?ed|dropped|obsolete|won'?t ?(?:do|fix)"
    r"|zrobion[eya]|gotow[eya]|(?:u|za)kończon[eya]|wykonan[eya]|anulowan[eya]|erledigt|fertig|abgeschlossen)"
)
_TICK = r"(?:[✅✔✓☑☒🗹√]\ufe0f?|:(?:white_check_mark|heavy_check_mark|ballot_box_with_check|check):)"
_DATE = r"(?:(?:on |in |am )?v?\d[\d./: -]*)"
_REMARK = rf"(?:\s*[,:;—–-][^()\[\]]*|\s+(?:in|on|by|via|w|am)\s[^()\[\]]*|\s+{_DATE})?"
_BRACKETED = rf"[(\[]\s*(?:{_TICK}\s*)?{_DONE}{_REMARK}[.!]?\s*[)\]]"

_OPEN_BOX = r"\[ ?\]\s*|[☐⬜]\s*"
_AT_START = (
    rf"\\?\[\s*(?:[xXvV×+-]|{_TICK})\s*\\?\](?![(\[])|\([xX]\)\s|{_TICK}|x \d{{4}}-\d\d-\d\d\s"
    rf"|(?i:{_BRACKETED}(?!\()|(?!complete\b){_DONE}(?:\s+{_DATE}|\s*\([^()]*\))?\s*(?::|[—–-]\s))"
    r"|(?:DONE|COMPLETED|FIXED|CANCELL?ED|ZROBIONE|ERLEDIGT)\s"
)
_AT_END = (
    rf"(?i)(?:\s{_TICK}\s*(?:\(?{_DONE}\b.*|{_DATE}|\([^()]*\))?|\s\[x\]|{_BRACKETED}|\s@(?:done|cancelled)(?:\([^()]*\))?"
    rf"|(?:\s(?:--?|[=-]>)|[—–→]|\bstatus:)\s*{_DONE}(?:\s+{_DATE}|\s*\([^()]*\))?"
    r"|(?-i:(?:[.:,)]\s+(?:DONE|COMPLETED?|FIXED)|(?<!\bto)(?<!\bas)(?<!\bis)(?<![A-Z])\sDONE)))[.!]?$"
)
_STRUCK = r"(?s)(?:@\S+\s+)?(?:~~|<(?:s|del|strike)>)(.+?)(?:~~|</(?:s|del|strike)>)\s*(.*)"
_WHY_STRUCK = rf"(?i)$|[(\[.,:;—–]|-(?!>)|{_TICK}|{_DONE}\b"
_WORK = (
    r"(?:tasks|items|work|features|milestones|phases|steps|changes|issues|bugs"
    r"|zadania|prace|funkcje|kroki|etapy|aufgaben|arbeiten|punkte|schritte|funktionen)"
)
_TITLE = (
    rf"(?i)\W*(?:(?:recently|already|już|bereits|what(?:['’]s| is| was| has been)|co(?: jest| zostało)?|{_WORK}) )?"
    rf"(?:{_DONE}|erledigte|fertige|abgeschlossene|archived?|archiwum|archiv)"
    rf"(?: (?:{_WORK}|so far|today|this \w+))?(?:\s*\(.*\))?\W*"
)
_ENDING_CHARS = 120


def has_open_box(text: str) -> bool:
    return bool(re.match(_OPEN_BOX, text))


def is_marked(text: str) -> bool:
    """Whether an item says that it is finished. `text` is its first paragraph, after the bullet."""
    box = re.match(_OPEN_BOX, text)
    text = text[box.end() if box else 0 :].replace("*", "").strip("_ \n")
    if re.match(_AT_START, text):
        return True
    struck = re.match(_STRUCK, text)
    if struck:  # a few words that are struck out and replaced are a correction
        return bool(re.match(_WHY_STRUCK, struck[2])) or (struck[1].count(" ") > 1 and len(struck[1]) > len(struck[2]))
    return any(re.search(_AT_END, line[-_ENDING_CHARS:]) for line in {text, text.partition("\n")[0]})


def heads_finished_work(title: str) -> bool:
    """Whether a heading, or a line that introduces a list, says that what follows is finished."""
    title = title.replace("*", "").strip(" :")
    return bool(re.fullmatch(_TITLE, title)) or is_marked(title)
