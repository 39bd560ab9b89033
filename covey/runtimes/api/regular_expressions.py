"""Running a model's regular expression in a process of its own: Python cannot stop one that explodes."""

import json
import subprocess
import sys
from collections.abc import Sequence

from covey.errors import BadInput, CoveyError

SECONDS = 3.0
_PROGRAM = """
import json, re, signal, sys
pattern, texts, seconds = json.load(sys.stdin)
signal.alarm(int(seconds) + 2)  # in case covey has gone
try:
    compiled = re.compile(pattern, re.IGNORECASE | re.MULTILINE)
except (re.error, ValueError, OverflowError, RecursionError) as error:
    print(json.dumps(str(error)))
else:
    print(json.dumps([[found.span() for found in compiled.finditer(text) if found[0]] for text in texts]))
"""


def spans(pattern: str, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
    """For each text, where the matches start and end. Case is ignored, and so are empty matches."""
    request = json.dumps([pattern, texts, SECONDS]).encode()
    argv = [sys.executable, "-I", "-S", "-c", _PROGRAM]
    try:
        done = subprocess.run(argv, input=request, capture_output=True, timeout=SECONDS, check=True)
    except subprocess.TimeoutExpired:
        hint = "Avoid a repeat inside a repeat, such as (a+)+, and a leading .*"
        raise BadInput("That regular expression takes too long.", hint) from None
    except subprocess.CalledProcessError:
        raise CoveyError("The search broke off.", "Try a simpler expression, or fewer files.") from None
    found = json.loads(done.stdout)
    if isinstance(found, str):
        raise BadInput(f"That is not a valid regular expression: {found}.", "Leave out `regex` for plain text.")
    return [[(start, end) for start, end in in_text] for in_text in found]
