"""Running a probe as a script. Exit code 0 comes with a signature and means work, 1 means none, and 2 an error."""

import sys
from collections.abc import Callable

from covey.errors import CoveyError
from covey.protocol.formats.text import one_line

TIMEOUT = 10.0


def main(probe: Callable[[str], str], *faults: type[Exception]) -> int:
    """`probe` takes the argument and returns the signature, or nothing if there is no work."""
    expected: tuple[type[Exception], ...] = (CoveyError, OSError, ValueError, *faults)
    try:
        signature = probe(" ".join(sys.argv[1:]))
    except expected as error:
        print(one_line(str(error) or type(error).__name__), file=sys.stderr)
        return 2
    print(signature)
    return 0 if signature else 1
