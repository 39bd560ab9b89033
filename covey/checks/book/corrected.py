"""Which corrections of names count in a check, and what is wrong with a change to them."""

from collections.abc import Iterator

from covey.checks.book.languages import qualifier
from covey.checks.changes import as_text
from covey.checks.script import Job, readable
from covey.protocol.book.corrections import CORRECTIONS, Correction, Corrections, find_name

_PATTERNS = [f"/{CORRECTIONS}"]


def in_force(job: Job) -> Corrections:
    """Those that were there before the role's turn, and those of its own that the author has dictated."""
    earlier = _trusted(job)
    if CORRECTIONS not in job.settings.untrusted:
        return earlier
    now = Corrections.parse(as_text(_written(job)))
    return Corrections(each for each in now.listed if earlier.lists(each) or not _fault(job, each))


def faults(job: Job) -> Iterator[str]:
    is_by_role = CORRECTIONS in job.settings.untrusted
    if not is_by_role and CORRECTIONS not in job.files:
        return
    texts, unreadable = readable({CORRECTIONS: _written(job)})
    yield from unreadable
    now = Corrections.parse(texts.get(CORRECTIONS, ""))
    yield from (f"{CORRECTIONS}:{line}: this is no correction. Write `- Old → New`." for line in now.unread)
    if not is_by_role:
        return
    earlier = _trusted(job)
    for each in now.listed:
        fault = "" if earlier.lists(each) else _fault(job, each)
        if fault:
            yield f"{CORRECTIONS}:{each.line}: {fault}"
    still_corrected = {each.old for each in now.listed}
    for each in earlier.listed:
        if each.old not in still_corrected:
            yield (
                f"{CORRECTIONS}: `{each.old} → {each.new}` is gone. Put it back. "
                f"If the author has taken it back, add `- {each.new} → {each.old}` below it."
            )


def _trusted(job: Job) -> Corrections:
    return Corrections.parse(as_text(job.evidence(_PATTERNS).get(CORRECTIONS)))


def _written(job: Job) -> bytes:
    file = job.root / CORRECTIONS
    return file.read_bytes() if file.is_file() and not file.is_symlink() else b""


def _fault(job: Job, correction: Correction) -> str:
    """Why a role may not make the correction. Any other word than a name would let it rewrite what was said."""
    words = f"{correction.old} {correction.new}".lower().split()
    if correction.new.islower() or correction.old.islower() or any(map(qualifier, words)):
        return "a role corrects only names, written with their capitals."
    if not any(find_name(text, correction.new) for text in job.settings.said.values()):
        return f"`{correction.new}` is not in the author's own words. Ask the author how the name is spelt."
    return ""
