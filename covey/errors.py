"""Expected failures: each has a sentence, a remedy and one of the documented exit codes."""


class CoveyError(Exception):
    """Something went wrong that the user can understand and put right."""

    code = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(str(message))
        self.message = str(message)
        self.hint = str(hint)
        self._given = (message, hint)

    @property
    def sentences(self) -> tuple[str, str]:
        """The message and the hint, of which a door can translate those that `later` made."""
        message, hint = self._given
        return message, hint if hint == self.hint else self.hint

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".rstrip()


class BadInput(CoveyError):
    code = 2


class BadFile(BadInput):
    """A workspace file that cannot be read."""

    def __init__(self, path: str, line: int, problem: str, hint: str = "") -> None:
        super().__init__(f"{path}:{line}: {problem}", hint)
        self.path = path


class NotYourTurn(CoveyError):
    code = 3


class Refused(CoveyError):
    """Checks failed, or the inbox is unread."""

    code = 4


class Busy(CoveyError):
    """Nothing was written, and the same command can succeed later."""


class Offline(Busy):
    """The remote cannot be reached."""


class Stalled(Offline):
    """A transfer, or the wait for another writer, took longer than the caller could wait."""


class NoBranch(Busy, BadInput):
    """The shared branch is not there. Commands fail at once; finished work waits until it is back."""

    code = 2


class Pruned(CoveyError):
    """An object is not in the repository. If covey has just written it, writing it again helps."""

    def __init__(self, oid: str) -> None:
        super().__init__(
            f"The git object {oid} is missing; a `git gc` or `git prune` may have removed it.",
            "Try again. If it stays missing, run `git fsck`.",
        )


class RemoteRefused(CoveyError):
    """The remote needs a person: a rejected login, a protected branch or rewritten history."""


class Obstructed(CoveyError):
    """A commit would change files that hold the author's uncommitted work."""

    def __init__(self, paths: list[str]) -> None:
        super().__init__(
            f"Uncommitted changes in {', '.join(paths)} are in the way.",
            "Commit them (`covey save FILES`) or move them aside.",
        )
        self.paths = paths
