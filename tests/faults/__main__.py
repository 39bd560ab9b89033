"""The fault harness on demand: `python -m tests.faults --seed 1 --turns 1000 --faults 200`."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from tests.faults.night import Night
from tests.faults.project_launcher import BREAKS
from tests.faults.project_night import ProjectNight

parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--turns", type=int, default=100)
parser.add_argument("--faults", type=int, default=20)
parser.add_argument("--local", action="store_true", help="three dispatchers in one clone, with no remote")
parser.add_argument("--broken", action="store_true", help="break the compare-and-swap, to see the audit fail")
parser.add_argument("--project", type=int, metavar="ISSUES", help="a night on a project, with so many issues")
parser.add_argument("--exhaust", action="store_true", help="on a project, go on until no new step is met")
parser.add_argument("--fine", action="store_true", help="on a project, also kill at each file and process")
parser.add_argument("--break", dest="breaks", choices=BREAKS, help="on a project, break this to see the audit fail")
options = parser.parse_args()

folder, began, path = Path(tempfile.mkdtemp(prefix="covey-night-")), time.monotonic(), os.environ["PATH"]
os.environ.clear()
os.environ.update(HOME=str(folder), PATH=path, LANG="C.UTF-8", GIT_CONFIG_NOSYSTEM="1")
print(f"Running in {folder}", flush=True)
if options.project:
    night = ProjectNight(folder, options.seed, broken=options.breaks, fine=options.fine)
    morning = night.run(options.project, options.faults, exhausts=options.exhaust)
    print(*night.steps, f"Issues: {len(morning.author.issues)}", sep="\n")
else:
    night = Night(folder, options.seed, local=options.local, broken=options.broken)
    morning = night.run(options.turns, options.faults)
    author = morning.author
    print(f"Filed: {len(author.tasks)} tasks, {len(author.entries)} inbox entries, {len(author.events)} events")
    print(f"The author's commits: {len(author.commits)}")
for name, counts in (("Turns", morning.turns), ("Faults", morning.faults)):
    print(f"{name}: {counts.total()} ({', '.join(f'{count} {kind}' for kind, count in counts.most_common())})")
print(*morning.wrong or ["Nothing is wrong."], f"{time.monotonic() - began:.0f} s", sep="\n")
if morning.wrong:
    sys.exit(1)
shutil.rmtree(folder)
