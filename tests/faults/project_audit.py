"""What must be true after a night on a project, read from a fresh clone, the project's repository and the forge."""

from covey.protocol.projects.change import BUNDLES
from covey.protocol.tasks.task import Task
from covey.protocol.tickets.outbox import Outgoing
from tests.faults.audit import lanes_held, once_each, silent_stalls
from tests.faults.maintainer import issue_of
from tests.support.pulls import changes, pull_of
from tests.support.team import git

WORK = "src/work-"
"""Each turn appends its id to the file of this name and its task's."""


def _one_of_each(team, maintainer, forge, tasks):
    found = changes(team)
    yield from once_each("the change for issue", maintainer.issues, (issue_of(tasks[each.id]) for each in found))
    branches = [change.branch for change in found]
    refs = git(forge.bare, "for-each-ref", "--format=%(refname:short)").split()
    yield from once_each("the branch", ["main", *branches], refs)
    yield from once_each("the pull request from", branches, (pull["head"] for pull in forge.pulls.values()))
    yield from once_each("the request to open", branches, forge.openings)
    for change in found:
        issue, pull = issue_of(tasks[change.id]), pull_of(team, change)
        if forge.pulls_for(issue) != [pull.number]:
            yield f"change {change.id} knows pull request {pull.number}, and the forge has {forge.pulls_for(issue)}"
        if (change.state, pull.state, pull.trouble) != ("merged", "closed", None):
            yield f"change {change.id} is {change.state}, and its pull request is {pull.state}. {pull.reason}"
        links = (pull.url if pull.url in comment else comment for comment in forge.comments(issue))
        yield from once_each("the comment with the link", [pull.url], links)
    answered = (number for number in forge.pulls for _ in forge.comments(number))
    yield from once_each("the answer on pull request", maintainer.remarks, answered)
    woken = (issue_of(task) for task in tasks.values() if issue_of(task) in forge.pulls)
    yield from once_each("the task for the review of", maintainer.remarks, woken)
    yield from (f"message {each.id} is {each.state}" for each in team.records(Outgoing) if each.state != "sent")


def _commits(maintainer, bare, tasks, turns):
    yield from (f"task {task.id} is {task.state}: {task.reason}" for task in tasks.values() if task.state != "done")
    done = [turn for turn in turns.values() if turn.state == "done"]
    yield from once_each("the finished turn of task", tasks, (turn.task for turn in done))
    # A merge shows only the lines that none of its parents has, so each line is shown by the commit that wrote it.
    shown = git(bare, "log", "--all", "--cc", "--format=commit %H", "--", f"{WORK}*").splitlines()
    written, commit = [], ""
    for line in shown:
        if line.startswith("commit "):
            commit = line.split()[1]
        elif line.lstrip("+").startswith("turn "):
            written.append((line.split()[1], commit))
    yield from once_each("the commit of turn", [(turn.id, turn.commit) for turn in done], written)
    merged = git(bare, "grep", "-h", "^turn ", "main", "--", f"{WORK}*", check=False).splitlines()
    yield from once_each("on the base, the work of", [f"turn {turn.id}" for turn in done], merged)
    on_base = git(bare, "rev-list", "main").split()
    yield from (f"a person's commit {commit} was lost" for commit in maintainer.commits if commit not in on_base)
    known = {*maintainer.commits, *(turn.commit for turn in done), on_base[-1]}
    yield from (f"nobody made {id}" for id in git(bare, "rev-list", "--all", "--no-merges").split() if id not in known)
    merges = git(bare, "log", "--all", "--merges", "--format=%P").splitlines()
    yield from once_each("the merge of", set(merges), merges)


def _clean(team, bare):
    commits = git(bare, "rev-list", "--all").split()
    marked = git(bare, "grep", "-l", "^<<<<<<<", *commits, check=False).split()
    yield from (f"a conflict marker was pushed in {place}" for place in marked)
    paths = set(git(bare, "log", "--all", "-m", "--format=", "--name-only").split())
    yield from (f"{path} is in the project" for path in paths if not path.startswith("src/"))
    unpushed = [change.bundle_path(head) for change in changes(team) for head in change.bundles]
    yield from once_each("the bundle", unpushed, team.git("ls-files", BUNDLES).split())
    yield from (f"{each.id} keeps needless bundles" for each in changes(team) if each.pushed in each.bundles)


def audit(team, maintainer, forge, clones, launches):
    """Everything that is wrong."""
    tasks = {task.id: task for task in team.records(Task)}
    turns = {turn.id: turn for turn in team.turns()}
    found = [*_one_of_each(team, maintainer, forge, tasks), *_commits(maintainer, forge.bare, tasks, turns)]
    found += [*_clean(team, forge.bare), *lanes_held(team, turns, launches), *silent_stalls(team)]
    projects = [folder for clone in clones for folder in clone.root.glob(".git/covey-projects/shop")]
    for repository in (forge.bare, team.root, *(clone.root for clone in clones), *projects):
        git(repository, "fsck", "--full", "--strict", "--no-dangling")
    return found
