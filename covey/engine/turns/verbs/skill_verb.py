"""Reading one of the role's skills."""

import posixpath
import re

from covey.engine.turns.briefs import skill_list
from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs.base import Verb
from covey.errors import BadInput
from covey.protocol.formats.text import counted, listed, one_line, printable, tidy
from covey.protocol.team import skills
from covey.protocol.turns import brief_parts
from covey.store.git import diffs

_LISTED_FILES = 60


class Skill(Verb, frozen=True):
    """Read a skill, or one of its files."""

    name: str
    file: str = ""
    page: int = 1

    reads_only = True

    @classmethod
    def is_offered(cls, open_turn: OpenTurn) -> bool:
        return bool(open_turn.role.skills)

    def perform(self, open_turn: OpenTurn) -> str:
        objects = open_turn.workspace.store.objects
        with open_turn.workspace.read() as snapshot:
            folders, _ = skill_list.located(objects, snapshot.commit, open_turn.role.skills)
            folder = folders.get(re.split("[/:]", self.name)[-1])  # its instructions may name a plugin or a folder
            if folder is None:
                raise BadInput(
                    f"You have no skill `{one_line(self.name, 60)}`.", f"Yours: {', '.join(folders) or 'none'}."
                )
            files = skill_list.files(objects, snapshot.commit, folder)
            path = posixpath.normpath(self.file or skills.FILE).removeprefix(f"{folder}/")
            others = listed([name for name in files if name != skills.FILE], _LISTED_FILES)
            text = diffs.text_of(objects, files[path]) if path in files else None
        if text is None:
            raise BadInput(f"The skill has no text file `{one_line(path, 100)}`.", f"It has: {others or skills.FILE}.")
        if path == skills.FILE and others:
            text += f"\n\n[Its other files, in {folder}/ of the team's repository: {others}]"
        pages = brief_parts.pages(printable(tidy(text))) or [""]
        if not 1 <= self.page <= len(pages):
            raise BadInput(f"`{path}` has {counted(len(pages), 'page')}.")
        shown = pages[self.page - 1]
        return shown if self.page == len(pages) else f"{shown}\n\n[Page {self.page} of {len(pages)}.]"


VERBS = (Skill,)
