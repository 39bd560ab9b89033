"""What `init --project` adds to covey.yaml before anything is run."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from covey.errors import BadInput
from covey.outside import hosting
from covey.outside.hosting import Hosting
from covey.protocol.formats import nested_yaml, yaml_text
from covey.protocol.formats.text import decode, fold
from covey.protocol.layout import AUTHOR, CONFIG
from covey.protocol.settings.config import NEWEST_FORMAT, Config, parse_config
from covey.protocol.settings.projects import WORKSPACE
from covey.protocol.settings.sources import resolved
from covey.protocol.snapshot import Draft
from covey.store.projects import discovering
from covey.store.projects.discovering import Discovered

LABEL = "covey"


class NewProjects:
    """Raises `BadInput` for one that cannot be used, before anything is written."""

    def __init__(self, typed: Sequence[str], root: Path) -> None:
        self._root = root
        self._found: dict[Discovered, Hosting | None] = {}
        for place in typed:
            if not place.strip() or place.startswith("-"):
                raise BadInput("--project: expected the path or the URL of a git repository.")
            if re.match(r"\w+://[^/@]*:[^/@]*@|https?://[^/@]{20,}@", place):
                raise BadInput("--project: the URL holds a password.", "Leave that to git's credential helper.")
            found = discovering.discover(place)
            if os.path.isabs(found.place) and Path(found.place) == root:
                remedy = f"Name another folder, as in `covey init ~/teams/{root.name} --project {place}`."
                raise BadInput("The team's folder cannot be the project itself.", remedy)
            self._found[found] = hosting.of_remote(found.remote)
        self.names: list[str] = []
        self.notes: list[str] = []

    def add_to(self, draft: Draft) -> bool:
        """Returns whether any was new."""
        before = decode(draft.read(CONFIG) or b"", CONFIG)
        text = self.added_to(before)
        if text != before:
            draft.describe(AUTHOR, f"covey init: the team works on {', '.join(self.names)}")
            draft.write(CONFIG, text.encode())
        return text != before

    def added_to(self, text: str) -> str:
        """A project that is there already stays as it is."""
        self.names = []
        text = yaml_text.update(text, CONFIG, {"format": NEWEST_FORMAT})
        for found, host in self._found.items():
            config = parse_config(text.encode())
            known = [name for name, project in config.projects.items() if self._is_at(project.repo, found.place)]
            name = known[0] if known else _free_name(found.place, config)
            self.names.append(name)
            if known:
                continue
            fields = {"repo": _from_home(found.place), "base": found.base}
            if host:
                text, source = self._with_source(text, config, host)
                fields |= {"source": source, "repository": host.repository, "label": LABEL}
            else:
                self.notes.append(f"{name} is on no GitHub or Gitea, so each change ends as a branch under `covey/`.")
            text = nested_yaml.update(text, CONFIG, ("projects", name), fields)
        return text

    def _is_at(self, repo: str, place: str) -> bool:
        return repo == place or (self._root / os.path.expanduser(repo)).resolve() == Path(place)

    def _with_source(self, text: str, config: Config, host: Hosting) -> tuple[str, str]:
        same = [source for source in resolved(config.sources) if (source.kind, source.url) == (host.kind, host.url)]
        fields: dict[str, Any]
        if same:
            name = same[0].name
            variable = same[0].token_env or f"{name}_token".upper()
            listed = same[0].repositories
            fields = {"repositories": list(dict.fromkeys([*listed, fold(host.repository)])) if listed else None}
        else:
            name = _numbered(host.kind.value, list(config.sources))
            variable = f"{name}_token".upper()
            fields = {"kind": host.kind.value, "url": host.url or None, "repositories": [host.repository]}
        self.notes.append(
            f"Pull requests go to {host.repository} on {host.url or 'GitHub'}, and its issues with the label "
            f"`{LABEL}` are the backlog." + ("" if os.environ.get(variable) else f" That needs a token in {variable}.")
        )
        return nested_yaml.update(text, CONFIG, ("sources", name), fields | {"token_env": variable}), name


def _numbered(name: str, taken: Sequence[str]) -> str:
    others = {fold(other) for other in taken}
    names = (name, *(f"{name}{number}" for number in range(2, len(others) + 2)))
    return next(each for each in names if fold(each) not in others)


def _free_name(place: str, config: Config) -> str:
    last = re.split(r"[/:]", place.rstrip("/").removesuffix(".git").rstrip("/"))[-1]
    name = re.sub(r"[^\w.-]+", "-", last).strip(".-")[:60] or "project"
    return _numbered(name, [*config.projects, WORKSPACE])


def _from_home(place: str) -> str:
    home = Path.home().resolve()
    return f"~/{Path(place).relative_to(home)}" if Path(place).is_relative_to(home) else place
