"""The author forbids a name."""

from covey.engine.book import forbidding
from covey.engine.book.forbidding import AddedName
from covey.engine.workspace import Workspace


def forbid(workspace: Workspace, name: str) -> AddedName:
    workspace.actor.must_be_author("forbid")
    name = forbidding.one_name(name)
    workspace.catch_up(patient=True)
    workspace.refresh()  # another machine may have named a list
    return forbidding.add(workspace, name)
