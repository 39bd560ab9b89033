"""The settings and the roles at one commit."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

from msgspec.structs import asdict, replace

from covey.errors import BadFile, BadInput
from covey.protocol.formats.text import fold, one_line, suggest
from covey.protocol.layout import CONFIG, ROLES
from covey.protocol.settings.config import Config, parse_config
from covey.protocol.settings.model_aliases import Settings
from covey.protocol.settings.role import Role, Runtime, RuntimeSettings, parse_role, role_name
from covey.translation import later

_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_NAMES_MODEL = re.compile(rf"runtime\W+({'|'.join(each for each in Runtime if each.is_model)})".encode(), re.IGNORECASE)


class _Fallback(RuntimeSettings, frozen=True, kw_only=True):
    """`Role.on_fallback` takes over every field, so a fallback gets a `sandbox` that suits its own runtime."""

    sandbox: bool | None


def _is_subagent_file(data: bytes) -> bool:
    keys = {key.lower() for key in re.findall(rb"(?m)^(\w+) *:", data)}
    return bool(keys & {b"name", b"tools"}) and not keys & {b"runtime", b"command"}


def _is_writing_model(role: Role) -> bool:
    """An attached role with a branch of its own is a hosted session, which has none of the user's rights."""
    is_hosted = role.runtime is Runtime.ATTACHED and bool(role.branch)
    return bool(role.writes) and (is_hosted or role.runtime.is_model or role.on_fallback().runtime.is_model)


def _beside_models(role: Role, *, some_are_confined: bool) -> Role:
    """The role, sandboxed by default where its command or its checks could execute files that a model wrote."""
    if role.sandbox is not None:
        return role

    def sandbox(runtime: Runtime) -> bool | None:
        if runtime is Runtime.COMMAND or (runtime is Runtime.ATTACHED and some_are_confined):
            return True
        return None

    fallback = None
    if role.fallback:
        fallback = _Fallback(**asdict(role.fallback), sandbox=sandbox(role.fallback.runtime))
    return replace(role, sandbox=sandbox(role.runtime), fallback=fallback)


def subject_tag(subject: str) -> str:
    """The folded tag that a commit's subject starts with, or nothing."""
    found = re.match(r"\s*\[([^\]]+)\]", subject)
    return fold(found[1].strip()) if found else ""


def _inherited_keys(role: Role) -> tuple[str, ...]:
    """An agent may find its account through `env` and `reads`."""
    account = ("env", "reads") if role.runtime is Runtime.ACP else ()
    return (*RuntimeSettings.__struct_fields__, *account)


class Team:
    def __init__(self, config: bytes | None, role_files: Mapping[str, bytes]) -> None:
        self._config = config
        self._files = {path: data for path, data in sorted(role_files.items()) if role_name(path)}

    @cached_property
    def config(self) -> Config:
        if self._config is None:
            raise BadInput(f"{CONFIG} is not committed on the shared branch.", "Run `covey init`.")
        return parse_config(self._config)

    @cached_property
    def runtimes(self) -> list[Settings]:
        """What the model roles run on that say so themselves. The first, the lead's if it is one, is the default."""
        roles = [role for role in self._parsed_alone.values() if isinstance(role, Role)]
        models = [role for role in roles if role.runtime.is_model and not role.subagent.inherits]
        with suppress(BadInput):
            models.sort(key=lambda role: role.name != self.lead)
        return [{key: getattr(role, key) for key in _inherited_keys(role)} for role in models]

    @cached_property
    def _parsed(self) -> dict[str, Role | BadFile]:
        found = dict(self._parsed_alone)
        for path, data in self._files.items():
            name = fold(role_name(path) or "")
            role = found[name]
            if isinstance(role, Role) and role.subagent.inherits:
                try:
                    found[name] = parse_role(path, data, team=self.runtimes)
                except BadFile as error:
                    found[name] = error
        return found

    @cached_property
    def _parsed_alone(self) -> dict[str, Role | BadFile]:
        found: dict[str, Role | BadFile] = {}
        for path, data in self._files.items():
            name = fold(role_name(path) or "")
            try:
                if name in found:
                    raise BadFile(
                        path,
                        1,
                        "another role's name differs only in case or diacritics.",
                        "Rename or delete one of them.",
                    )
                found[name] = parse_role(path, data)
            except BadFile as error:
                found[name] = error
        return found

    @cached_property
    def _writing_models(self) -> list[Role]:
        """A model whose file is broken counts, with the widest `writes`: what it wrote is still there."""
        found = []
        for path, data in self._files.items():
            name = role_name(path) or ""
            role = self._parsed[fold(name)]
            if isinstance(role, BadFile):
                if _NAMES_MODEL.search(data) or _is_subagent_file(data):
                    found.append(Role(name=name, runtime=Runtime.CLAUDE_CODE, writes=("**",)))
            elif _is_writing_model(role):
                found.append(role)
        return found

    @cached_property
    def _read(self) -> dict[str, Role | BadFile]:
        if not self._writing_models:
            return self._parsed
        confined = any(role.sandbox is not False for role in self._writing_models)
        return {
            name: _beside_models(role, some_are_confined=confined) if isinstance(role, Role) else role
            for name, role in self._parsed.items()
        }

    @cached_property
    def confined_writers(self) -> list[Role]:
        """Whose files must never run with the user's rights: models, and the commands that may run their code."""
        models = [role for role in self._writing_models if role.sandbox is not False]
        if not models:
            return []
        commands = [role for role in self.roles if role.runtime is Runtime.COMMAND and role.sandbox and role.writes]
        return [*models, *commands]

    @cached_property
    def roles(self) -> list[Role]:
        return [role for role in self._read.values() if isinstance(role, Role)]

    @property
    def broken(self) -> list[BadFile]:
        return [error for error in self._read.values() if isinstance(error, BadFile)]

    @cached_property
    def _names(self) -> dict[str, str]:
        names = [role_name(path) or "" for path in self._files]
        return {fold(name.lower().translate(_SPELLED_OUT)): name for name in names} | {fold(n): n for n in names}

    def name(self, typed: str) -> str | None:
        """The role's own spelling of a name, even if its file is broken."""
        return self._names.get(fold(typed.strip().removeprefix("@")))

    def find(self, typed: str) -> Role | None:
        role = self._read.get(fold(self.name(typed) or ""))
        return role if isinstance(role, Role) else None

    def unknown(self, typed: str) -> BadInput:
        names = sorted(set(self._names.values()))
        known = (
            later("The roles are: {names}.", names=", ".join(names))
            if names
            else later("Add one as {roles}/<name>.md.", roles=ROLES)
        )
        return BadInput(later("There is no role `{typed}`.", typed=one_line(typed, 40)), suggest(typed, names) or known)

    def role(self, typed: str) -> Role:
        role = self._read.get(fold(self.name(typed) or ""))
        if isinstance(role, Role):
            return role
        raise role or self.unknown(typed)

    def tagged(self, subject: str) -> Role | None:
        tag = subject_tag(subject)
        return next((role for role in self.roles if fold(role.tag) == tag), None)

    @property
    def lead(self) -> str:
        """The role that gets work with no address: `lead`, or the only role there is, or nobody."""
        if self.config.lead:
            return self.name(self.config.lead) or self.config.lead
        return next(iter(self._names.values())) if len(self._files) == 1 else ""
