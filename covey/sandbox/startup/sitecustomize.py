"""Keeps a Python that has the user's rights from executing a model's file. `covey.sandbox.imports` sets it up.

It runs in the user's own Python, 3.8 or newer, which cannot import covey.
"""

import os
import sys
from contextlib import suppress

_search_path = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
sys.path[:] = [os.path.dirname(os.__file__)]  # nothing is guarded yet
import json  # noqa: E402
import re  # noqa: E402

sys.path[:] = _search_path

_CHECKOUT, _WRITERS = json.loads(os.environ["COVEY_MODELS_FILES"])
_INSTALLATION = os.path.realpath(sys.prefix) + os.sep


def _refuse_models_file(file: str, error: "type[Exception]" = ImportError) -> None:
    file = os.path.realpath(file)
    if not file.startswith(_CHECKOUT) or not os.path.isfile(file):
        return
    if _INSTALLATION.startswith(_CHECKOUT) and _INSTALLATION != _CHECKOUT and file.startswith(_INSTALLATION):
        return  # a virtual environment that is kept in the checkout
    path = file[len(_CHECKOUT) :]
    for name, out_of_reach, rules in _WRITERS:
        verdicts = [grants for pattern, grants in rules if re.search(pattern, path)]
        if verdicts and verdicts[-1] and path.partition("/")[0] not in out_of_reach:
            raise error(f"covey does not run {path}, which {name} may write. Copy what is needed to scripts/.")


def _audit(event: str, arguments: "tuple[object, ...]") -> None:
    if event == "exec":
        _refuse_models_file(getattr(arguments[0], "co_filename", ""))
    elif event == "import" and arguments[1]:  # a compiled extension
        _refuse_models_file(str(arguments[1]))
    elif event == "open" and str(arguments[0]).endswith(".pyc"):  # its code may claim to be from any file
        _refuse_models_file(str(arguments[0]), PermissionError)  # Python then turns to the source, if there is one


sys.addaudithook(_audit)

# This module has taken the place of the installation's own.
_this = sys.modules.pop(__name__)
try:
    with suppress(ImportError):
        __import__(__name__)
finally:
    sys.modules.setdefault(__name__, _this)
