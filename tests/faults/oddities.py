"""Files that git does not simply copy: a submodule, a filter and line-ending rules. No role touches them."""

from tests.support.team import git

FOLDER = "odd"
_FILTER = {f"filter.shout.{way}": f"tr {letters}" for way, letters in (("smudge", "a-z A-Z"), ("clean", "A-Z a-z"))}
CLONE_OPTIONS = [f"--config={key}={value}" for key, value in _FILTER.items()]


def add(desk, folder):
    git(folder, "init", "-q", "-b", "main", "--template=", "library")
    (folder / "library/shelf.txt").write_text("a book\n")
    git(folder / "library", "add", ".")
    git(folder / "library", "commit", "-qm", "A book")
    for key, value in _FILTER.items():
        desk.git("config", key, value)
    desk.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", folder / "library", f"{FOLDER}/library")
    desk.write(f"{FOLDER}/.gitattributes", "*.loud filter=shout\n*.bat text eol=crlf\n")
    desk.write(f"{FOLDER}/call.loud", "HELLO\n")
    desk.write(f"{FOLDER}/run.bat", "echo\r\n")
    desk.commit("Odd files")


def changed(team):
    subjects = team.git("log", "--format=%s", "--", FOLDER, ".gitmodules").splitlines()
    yield from (f"“{subject}” changed files that nobody touched" for subject in subjects if subject != "Odd files")
