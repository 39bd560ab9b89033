"""Real repositories for a team to work on."""

from pathlib import Path
from tempfile import mkdtemp

from covey.protocol.projects.change import ProjectChange
from tests.support.team import git


class Repository:
    """An engineer's own checkout of a project."""

    def __init__(self, parent, files=None, subjects=("Start",)):
        self.root = Path(mkdtemp(dir=parent)) / "shop"
        self.root.mkdir()
        self.git("init", "-q", "-b", "main", "--template=")
        self.commit(subjects[0], files or {"app.py": "one\n"})
        for subject in subjects[1:]:
            self.git("commit", "-q", "--allow-empty", "-m", subject)

    def git(self, *args, check=True):
        return git(self.root, *args, check=check)

    def commit(self, message, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-qm", message)
        return self.git("rev-parse", "HEAD")


def projects(**repositories):
    """The lines for covey.yaml."""
    return "projects:\n" + "".join(f"  {name}:\n    repo: {each.root}\n" for name, each in repositories.items())


def coder(command, **settings):
    """A command role that may write all of a project's ordinary files."""
    return {"command": command, "sandbox": False, "writes": ["**"]} | settings


def change(team, id):
    with team.ws.read() as snapshot:
        return snapshot.get(ProjectChange, id)


def in_clone(team, *args, project="shop", check=True):
    """git in covey's clone of the project."""
    return git(team.root / ".git/covey-projects" / project, *args, check=check)


def commits(team, id):
    """The subjects of a change's commits, the oldest first."""
    found = change(team, id)
    listed = in_clone(team, "log", "--reverse", "--format=%s", f"{found.start}..{found.head}", project=found.project)
    return listed.splitlines()


def changed_files(team, id):
    found = change(team, id)
    return in_clone(team, "diff", "--name-only", found.start, found.head, project=found.project).splitlines()
