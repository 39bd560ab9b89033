"""Prints a document's text as JSON. It is a process of its own, since a stranger's file may take for ever to read."""

import json
import sys
from pathlib import Path

from covey.engine.importing import documents
from covey.errors import BadInput

if __name__ == "__main__":
    try:
        print(json.dumps(documents.read(Path(sys.argv[1])).text))
    except BadInput:
        sys.exit(1)
