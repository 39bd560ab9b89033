"""Starts a child of the program with the folder and environment that covey chose, in place of the program's own.

The first argument names a variable that holds [argv, folder, environment], so that no secret is in a file or a
command line. Further arguments are added to argv.
"""

import json
import os
import signal
import sys

if __name__ == "__main__":
    argv, folder, environment = json.loads(os.environ[sys.argv[1]])
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and `exec` would pass that on
    os.chdir(folder)
    os.execvpe(argv[0], [*argv, *sys.argv[2:]], environment)
