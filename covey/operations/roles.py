"""Adding, listing and changing roles."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from covey.engine.turns.briefs import skill_list
from covey.engine.workspace import Workspace
from covey.errors import BadFile, BadInput
from covey.operations.readiness import obstacles
from covey.protocol import format_version
from covey.protocol.formats import frontmatter, yaml_text
from covey.protocol.formats.text import BOM, MAX_FILE_BYTES, decode, fold, one_line, suggest, tidy
from covey.protocol.formats.validation import Misspelt, field_types
from covey.protocol.formats.yaml_text import key_name
from covey.protocol.layout import AUTHOR, CONFIG, ROLES
from covey.protocol.settings import model_aliases
from covey.protocol.settings.role import Role, parse_role, role_name
from covey.protocol.settings.runtimes import RUNTIMES
from covey.protocol.settings.subagent import SubagentTraits, mended
from covey.protocol.snapshot import EXECUTABLE, PLAIN, Draft, Snapshot, TreeEntry
from covey.protocol.team import holds, skills

_SUBAGENT_KEYS = ("tools", "disallowedTools", "maxTurns", "permissionMode", "hooks", "mcpServers")
_NO_KEYS = ("name", "instructions", "subagent")
_LISTS = ("writes", "reads", "skills")
_NO_RIGHTS = {"writes": [], "shell": False}
_MOST_SKILL_FILES = 500


class RoleSummary(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    is_lead: bool = False
    runtime: str = ""
    model: str = ""
    description: str = ""
    writes: tuple[str, ...] = ()
    shell: bool = False
    approval: bool = False
    skills: tuple[str, ...] = ()
    missing_skills: tuple[str, ...] = ()
    lacking_tools: tuple[str, ...] = ()
    """Named in its file, and not to be had in covey."""
    unset: tuple[str, ...] = ()
    """The settings without which a tool that its file names does nothing."""
    problem: str = ""
    """Why it cannot run."""


def _summary(workspace: Workspace, snapshot: Snapshot, name: str) -> RoleSummary:
    try:
        role = snapshot.team.role(name)
    except BadFile as error:
        return RoleSummary(name=name, problem=str(error))
    found, missing = skill_list.located(workspace.store.objects, snapshot.commit, role.skills)
    return RoleSummary(
        name=role.name,
        is_lead=role.name == snapshot.team.lead,
        runtime=role.runtime,
        model=role.model,
        description=role.description,
        writes=role.writes,
        shell=role.shell,
        approval=role.approval,
        skills=tuple(found),
        missing_skills=tuple(missing),
        lacking_tools=role.subagent.lacking,
        unset=role.subagent.unset,
    )


def listed(workspace: Workspace) -> list[RoleSummary]:
    """The author's saved files are committed first, so that the list shows what covey makes of them."""
    if workspace.actor.is_author:
        workspace.catch_up()
    with workspace.look() as snapshot:
        names = filter(None, map(role_name, sorted(snapshot.files(ROLES))))
        return [_summary(workspace, snapshot, name) for name in names]


def _shown(workspace: Workspace, name: str) -> RoleSummary:
    with workspace.read() as snapshot:
        missing = " ".join(obstacles([snapshot.team.role(name)], os.environ))
        return msgspec.structs.replace(_summary(workspace, snapshot, name), problem=missing)


def _read(file: Path) -> bytes:
    with open(file, "rb") as opened:
        return opened.read(MAX_FILE_BYTES + 1)


def _fields(settings: Sequence[str]) -> dict[str, Any]:
    """From `key=value` words. A value is read as in the file, and an empty one removes the key."""
    known = {key_name(key): key for key in (*field_types(Role), *_SUBAGENT_KEYS) if key not in _NO_KEYS}
    fields: dict[str, Any] = {}
    for setting in settings:
        typed, equals, text = setting.partition("=")
        if not equals:
            raise BadInput(f"`{one_line(setting, 40)}` is not a setting.", "Write it as key=value, as in model=opus.")
        key = known.get(key_name(typed))
        if key is None:
            hint = suggest(typed, known.values()) or f"It has: {', '.join(known.values())}."
            raise BadInput(f"A role has no setting `{one_line(typed, 40)}`.", hint)
        fields[key] = _value(key, text.strip())
    return fields


def _value(key: str, text: str) -> Any:
    if key not in ("command", "signal", "description") and text.startswith(("[", "{")):
        return yaml_text.parse(f"{key}: {text}", f"{key}=").data[key]
    if key in _LISTS and text:
        return [item.strip() for item in text.split(",") if item.strip()]
    if text in ("true", "false"):
        return text == "true"
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 16 else text or None


def _with_fields(text: str, path: str, fields: Mapping[str, Any]) -> str:
    """`maxTurns` and `max_turns` replace each other."""
    document = mended(frontmatter.split(text, path), path, Role.__struct_fields__)
    present = {key_name(key).replace("_", ""): key_name(key) for key in document.parse(path).data}
    changes = dict.fromkeys(present[name] for name in present.keys() & {key.lower().replace("_", "") for key in fields})
    changes |= {key.lower(): value for key, value in fields.items()}
    if not changes:
        return text
    document = document.with_fields(path, changes)
    for key in fields:  # `with_fields` writes a new key in small letters
        document = document._replace(head=re.sub(f"(?m)^{key.lower()}:", f"{key}:", document.head))
    return document.text()


def _store(workspace: Workspace, draft: Draft, path: str, text: str, label: str) -> Role:
    """`label` names the text in an error."""
    draft.write(path, text.encode())
    misspelt: Misspelt = []
    try:
        role = draft.team.role(role_name(path) or "")
        parse_role(path, text.encode(), misspelt)
    except BadFile as error:
        raise BadInput(f"Nothing was changed. {error.message.replace(path, label, 1)}", error.hint) from None
    for problem in misspelt:
        workspace.warn(problem.message)
    if role.skills or role.subagent != SubagentTraits():
        format_version.require_newest(draft)  # an older covey would pass over those keys
    return role


def _skills_beside(source: Path, names: Sequence[str]) -> dict[str, Path]:
    """The files of the skills that Claude Code keeps beside its agents, by the paths that they get in the workspace."""
    parents = source.absolute().parents
    agents = next((folder for folder in parents if folder.name == "agents"), parents[0])
    files = {}
    for typed in names:
        name = typed.rpartition(":")[2]  # without its plugin's name
        folder = agents.parent / "skills" / name
        if re.fullmatch(r"[\w-]+(?:/[\w-]+)*", name) and (folder / skills.FILE).is_file():
            for file in sorted(folder.rglob("*")):
                inside = file.relative_to(folder)
                if file.is_file() and not file.is_symlink() and not any(part[0] == "." for part in inside.parts):
                    files[f"{skills.FOLDERS[0]}/{name}/{inside.as_posix()}"] = file
    if len(files) > _MOST_SKILL_FILES or any(file.stat().st_size > MAX_FILE_BYTES for file in files.values()):
        raise BadInput(
            f"The skills of {source} are too large to copy.", f"Commit them under {skills.FOLDERS[0]}/ first."
        )
    return files


def _bring_skills(workspace: Workspace, draft: Draft, role: Role, source: Path) -> None:
    objects = workspace.store.objects
    _, missing = skill_list.located(objects, draft.commit, role.skills)
    for path, file in _skills_beside(source, missing).items():
        if file != workspace.root / path:
            mode = EXECUTABLE if os.access(file, os.X_OK) else PLAIN
            draft.place(path, TreeEntry(mode, objects.write("blob", _read(file))))


def _keep_lead(draft: Draft) -> None:
    """The only role is the lead without being named so, and would stop being that."""
    if draft.team.lead and not draft.team.config.lead:
        text = decode(draft.read(CONFIG) or b"", CONFIG).removeprefix(BOM)
        draft.write(CONFIG, yaml_text.update(text, CONFIG, {"lead": draft.team.lead}).encode())


def _new_text(snapshot: Snapshot, fields: Mapping[str, Any]) -> str:
    """A role with no runtime of its own gets the team's, spelled out."""
    if "runtime" in fields or "command" in fields:
        return frontmatter.render({"runtime": "command"}, "")
    try:
        inherited = model_aliases.from_team(str(fields.get("model") or ""), snapshot.team.runtimes)
    except ValueError as error:
        raise BadInput(f"model: {error}.", "Give runtime= too.") from None
    settings = msgspec.to_builtins(inherited)
    return frontmatter.render({key: value for key, value in settings.items() if value not in ("", [], ())}, "")


def add(
    workspace: Workspace, name: str, *, source: Path | None = None, settings: Sequence[str] = (), instructions: str = ""
) -> RoleSummary:
    """`source` is a role's file or a Claude Code subagent's, which is copied with its own keys."""
    workspace.actor.must_be_author("role add")
    name = tidy(name).strip().removeprefix("@")
    path = f"{ROLES}/{name}.md"
    if role_name(path) is None:
        raise BadInput(f"`{one_line(name, 60)}` cannot be a role's name.", "Give one word, and a file with --from.")
    fields = _fields(settings)
    copied = decode(_read(source), str(source)) if source else None
    workspace.catch_up()
    workspace.refuse_secrets_and_names("\n".join([copied or "", instructions, *settings]), "the role")

    def change(draft: Draft) -> None:
        taken = draft.team.name(name)
        if taken:
            raise BadInput(f"There is a role {taken} already.", f"`covey role set {taken} KEY=VALUE` changes it.")
        text = _new_text(draft, fields) if copied is None else copied
        is_model_resolved = copied is None and not fields.keys() & {"runtime", "command"}
        own = {key: value for key, value in fields.items() if not (is_model_resolved and key == "model")}
        text = _with_instructions(_with_fields(text, str(source or path), own), path, instructions)
        _keep_lead(draft)
        draft.describe(AUTHOR, f"add the role {name}")
        role = _store(workspace, draft, path, text, str(source or path))
        if source:
            _bring_skills(workspace, draft, role, source)

    workspace.write(change)
    return _shown(workspace, name)


def _with_instructions(text: str, path: str, instructions: str) -> str:
    if not instructions.strip():
        return text
    document = frontmatter.split(text, path)
    closing = f"{document.closing.rstrip()}\n" if document.closing else ""
    return document._replace(closing=closing, body=f"{instructions.strip()}\n").text()


def set_(workspace: Workspace, name: str, settings: Sequence[str], instructions: str = "") -> RoleSummary:
    """Only the lines of these settings change. A role whose file is broken can be mended so."""
    workspace.actor.must_be_author("role set")
    fields = _fields(settings)
    if not (fields or instructions.strip()):
        raise BadInput("Nothing to change.", "Give settings such as model=opus, or --instructions.")
    workspace.refuse_secrets_and_names("\n".join([instructions, *settings]), "the role")

    def change(draft: Draft) -> None:
        own_name = draft.team.name(name)
        if own_name is None:
            raise draft.team.unknown(name)
        path = next(path for path in draft.files(ROLES) if fold(role_name(path) or "") == fold(own_name))
        changes = _without_widening(draft, own_name, _moving(draft, own_name, fields))
        text = _with_fields(decode(draft.read(path) or b"", path), path, changes)
        draft.describe(AUTHOR, f"change the role {own_name}: {', '.join(fields) or 'instructions'}")
        _store(workspace, draft, path, _with_instructions(text, path, instructions), path)
        if fields.keys() & {"runtime", "model", "base_url", "api_key_env"}:
            holds.lift(draft, own_name, holds.HoldReason.REJECTED, holds.HoldReason.LIMITED, fallback=False)

    workspace.write(change)
    return _shown(workspace, name)


def _without_widening(snapshot: Snapshot, name: str, fields: dict[str, Any]) -> dict[str, Any]:
    """`writes=` and `shell=` take a right away. Without the line, a subagent gets all that its tools can do."""
    role = snapshot.team.find(name)
    if role and role.subagent.has_own_runtime:
        return fields
    return fields | {key: none for key, none in _NO_RIGHTS.items() if key in fields and fields[key] is None}


def _moving(snapshot: Snapshot, name: str, fields: dict[str, Any]) -> dict[str, Any]:
    """A role that moves to another runtime leaves its server, key and price behind, unless they are given too."""
    role = snapshot.team.find(name)
    if role is None or fields.get("runtime") in (None, role.runtime) or not role.subagent.has_own_runtime:
        return fields
    is_same_vendor = RUNTIMES.get(fields["runtime"], RUNTIMES["command"]).vendor == RUNTIMES[role.runtime].vendor
    left = ("base_url", "api_key_env", "api", "price", *(() if is_same_vendor else ("model", "effort")))
    return dict.fromkeys(left) | fields
