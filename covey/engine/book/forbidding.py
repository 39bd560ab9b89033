"""Adding a name to the private list, at the author's command or on a yes to the lead's proposal."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from covey.checks.changes import of_edits
from covey.checks.forbidden import VERSION_MARK, WORD, Forbidden, list_versions, listed_names, require_current_list
from covey.checks.searching import introduced
from covey.engine.workspace import Workspace
from covey.errors import BadInput, Refused
from covey.protocol.alerts import notice
from covey.protocol.book import bans
from covey.protocol.book.polish import nominatives
from covey.protocol.format_version import require_newest
from covey.protocol.formats import yaml_text
from covey.protocol.formats.text import counted, decode, derived_id, listed, new_id, tidy
from covey.protocol.inbox import intake
from covey.protocol.layout import AUTHOR, CONFIG, DISPATCHER
from covey.protocol.snapshot import Draft, Edit
from covey.protocol.tasks import answers, backlog
from covey.protocol.tasks.task import Task
from covey.protocol.turns import shelf
from covey.protocol.turns.turn import Turn
from covey.store.git import ignoring, listing
from covey.store.git.command import Git
from covey.translation import joined, later

_LISTS = "~/.config/covey/forbidden"
"""Outside the repository, so that no commit and no copy of the folder takes a list along."""
_SURNAME = re.compile(r"\w{2}(?:(?:s|c|dz)k[ia]|[iy]cz|[aiuy]k)\Z")
"""The usual endings of Polish surnames in the nominative."""


class AddedName(NamedTuple):
    file: str
    """The list, as the settings name it."""
    is_new: bool
    was_missing: bool
    """The settings named a list that this machine did not have."""
    has_remote: bool
    places: list[str]
    """Each committed file that holds the name, with its lines. The team's own records are left out."""
    nominative: str
    """What was forbidden too, because the name was given in another case."""


def one_name(text: str) -> str:
    name = tidy(text).strip().strip("\"„”“«»'.!")
    if re.search(r"[,;#\n\d]", name) or not any(len(word) > 1 for word in WORD.findall(name)):
        raise BadInput(
            later("That is not one name."), later("Give one name in the nominative, such as Nowak or Jan Nowak.")
        )
    return " ".join(name.split())


def add(workspace: Workspace, name: str) -> AddedName:
    """The list is written first: settings that name a missing list would stop this machine."""
    with workspace.read() as snapshot:
        settings = snapshot.team.config.names
        is_polish = snapshot.team.config.language_code in ("", "pl")
        tip = snapshot.commit
    file = settings.forbidden_file or f"{_LISTS}/{derived_id(f'{workspace.clone} {workspace.root}')}.txt"
    path = workspace.root / os.path.expanduser(file)
    _refuse_public(workspace, path)
    require_current_list(settings, workspace.root)
    was_missing = bool(settings.forbidden_file) and not path.exists()
    known = [] if was_missing else listed_names(settings, workspace.root)
    nominative = _nominative(name) if is_polish else ""
    names = [name, nominative] if nominative else [name]
    new = [each for each in names if each.lower() not in {entry.strip().lower() for entry, _ in known}]
    has_remote = workspace.store.remote is not None
    added = AddedName(file, bool(new), was_missing, has_remote, _places(workspace, tip, names), nominative)
    versions = [] if was_missing else list_versions(settings, workspace.root)
    is_unannounced = has_remote and bool(versions) and versions[-1] != settings.forbidden_version
    if new or is_unannounced:
        # A list that is begun anew must not displace the fuller one of another machine.
        version = new_id() if has_remote and not was_missing else ""
        _append(path, "\n".join([*new, VERSION_MARK + version] if version else new))
        workspace.write(lambda draft: _announce(draft, workspace.root, file, version))
    return added


def _nominative(name: str) -> str:
    """The surname that the last word seems to be a form of: Nowak, for Jana Nowaka. Empty if it seems to be one."""
    from wordfreq import zipf_frequency

    given = WORD.findall(name.lower())[-1]
    usual = zipf_frequency(given, "pl")
    likelier = [
        each
        for each in sorted(nominatives(given) - {given})
        if len(each) >= 3 and (zipf_frequency(each, "pl") > usual or _SURNAME.search(each))
    ]
    if _SURNAME.search(given) or not likelier:
        return ""
    return max(likelier, key=lambda each: (zipf_frequency(each, "pl"), bool(_SURNAME.search(each)))).capitalize()


def _refuse_public(workspace: Workspace, path: Path) -> None:
    root = workspace.root.resolve()
    real = path.resolve()
    if not real.is_relative_to(root) or real.is_relative_to(workspace.repo.common.resolve()):
        return
    inside = real.relative_to(root).as_posix()
    with workspace.read() as snapshot:
        is_committed = snapshot.entry(inside) is not None
    if is_committed or not ignoring.ignored(Git.at(workspace.repo), root, [inside]):
        raise Refused(
            f"The list, {inside}, is a file that git commits, so the name would not stay private.",
            f"Move it out of this folder, and give its new place as names.forbidden_file in {CONFIG}.",
        )


def _append(path: Path, name: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    path.touch(mode=0o600)
    earlier = path.read_bytes()
    with path.open("a", encoding="utf-8") as file:
        file.write(f"\n{name}\n" if earlier and not earlier.endswith(b"\n") else f"{name}\n")


def _announce(draft: Draft, root: Path, file: str, version: str) -> None:
    """Name the list and its version in the settings, which stops the machines that do not have this copy of it."""
    settings = draft.team.config.names
    require_current_list(settings, root)  # another machine may have forbidden a name just now
    changed = {} if settings.forbidden_file else {"forbidden_file": file}
    if version and version != settings.forbidden_version:
        changed["forbidden_version"] = version
        require_newest(draft)
        notice.raise_(
            draft,
            f"A name was forbidden on one machine. Copy {file} from it to each other machine of the team. "
            "Until then, those run no turns.",
        )
    if changed:
        text = decode(draft.read(CONFIG) or b"", CONFIG)
        parsed = {yaml_text.key_name(key): value for key, value in yaml_text.parse(text, CONFIG).data.items()}
        names = {key: value for key, value in (parsed.get("names") or {}).items() if value}
        draft.write(CONFIG, yaml_text.update(text, CONFIG, {"names": names | changed}).encode())
        draft.describe(AUTHOR, "keep a private list of forbidden names")


def _places(workspace: Workspace, commit: str, names: list[str]) -> list[str]:
    objects = workspace.store.objects
    forbidden = Forbidden((name, "") for name in names)
    places: list[str] = []
    for path, entry in listing.selected(objects, commit, ["*"]).items():
        found = introduced(of_edits(objects, [Edit(path, None, entry)]), forbidden.search)
        lines = list(dict.fromkeys(str(place.line) for place in found))
        if lines:
            places.append(joined(":", [path, listed(lines)]))
        elif any(forbidden.scan(path, any_case=True)):
            places.append(path)
    return places


def land(workspace: Workspace, task: Task, ban: bans.Ban) -> Task:
    """Carry out the ban, if the author has approved it."""
    with workspace.read() as snapshot:
        if not shelf.is_approved(snapshot, task):
            return task
        name = ban.name(snapshot)
    if not name:
        raise Refused("Your words with that name are no longer kept.", "Use `covey forbid NAME`.")
    added = add(workspace, name)

    def conclude(draft: Draft) -> Task:
        now = backlog.lookup(draft, task.id)
        turn = draft.get(Turn, task.turn)
        if turn is None or now.turn != turn.id or not shelf.is_approved(draft, now):
            return now
        landed = answers.land_approved(draft, now, turn, (), take_in=intake.take_in)
        if added.places:
            standing = f"It stands already in {counted(len(added.places), 'file')}: {listed(added.places)}."
            notice.raise_(draft, f"The name is forbidden. {standing}")
            return backlog.note(draft, landed, DISPATCHER, standing)
        return landed

    return workspace.transact(conclude)
