"""The user's AWS profiles, for a program that runs in a work tree.

AWS's libraries start a profile's `credential_process` in the current folder, where a relative path or an import would
find a file that a model wrote.
"""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

_FILES = {"AWS_CONFIG_FILE": "~/.aws/config", "AWS_SHARED_CREDENTIALS_FILE": "~/.aws/credentials"}
_PROCESS = re.compile(r"(?m)^([ \t]*credential_process[ \t]*=[ \t]*)(\S.*?)(?:[ \t][;#].*)?$")


def with_commands_wrapped(variables: Mapping[str, str], folder: Path, wrap: Callable[[str], str]) -> dict[str, str]:
    """Copy each file that names such a command to the private `folder`. Returns the variables that name the copies."""
    copies = {}
    for variable, default in _FILES.items():
        try:
            text = Path(os.path.expanduser(variables.get(variable, default))).read_text("utf-8", "replace")
        except OSError:  # nor can the program read it
            continue
        wrapped, count = _PROCESS.subn(lambda line: line[1] + wrap(line[2]), text)
        if count:
            copy = folder / variable.lower()
            copy.write_text(wrapped, "utf-8")
            copies[variable] = str(copy)
    return copies
