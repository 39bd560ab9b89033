"""What a program has done so far, and the hand-over note that follows from it."""

from dataclasses import dataclass, field
from pathlib import Path
from textwrap import shorten

_LISTED = 20


@dataclass
class Progress:
    tree: Path
    said: str = ""
    written: list[Path] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)

    def hand_over(self) -> str:
        paths = [path.relative_to(self.tree) for path in self.written if path.is_relative_to(self.tree)]
        files = ", ".join(list(dict.fromkeys(map(str, paths)))[-_LISTED:])
        recent = "; ".join(shorten(action[:500], 120) for action in self.actions[-3:])
        done = f"{len(self.actions)} tool calls."
        if files:
            done += f" Edited {files}."
        if recent:
            done += f" The last: {recent}"
        said = f" It last said: {shorten(self.said[:3000], 1000)}" if self.said else ""
        return (
            f"Done: {done}\n"
            f"Open: the run was stopped before its verdict, and its last step may be incomplete.{said}\n"
            "Next: compare the files with the task, and finish what is missing."
        )
