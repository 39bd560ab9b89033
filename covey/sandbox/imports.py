"""Keeping an unconfined Python from importing a model's files, which an editable install lets it find from anywhere."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from covey.protocol.settings.role import Role
from covey.protocol.team.permissions import may_write_within

_STARTUP = Path(__file__).with_name("startup")


def guarded(env: Mapping[str, str], checkout: Path, writers: Sequence[Role]) -> dict[str, str]:
    """The environment in which a Python refuses to execute the checkout's files that one of `writers` may write."""
    if not writers:
        return dict(env)
    names = os.listdir(checkout)
    reach = [
        (role.name, [name for name in names if not may_write_within(role, name)], _rules(role)) for role in writers
    ]
    return {
        **env,
        "PYTHONPATH": os.pathsep.join(filter(None, [str(_STARTUP), env.get("PYTHONPATH")])),
        "COVEY_MODELS_FILES": json.dumps([f"{checkout.resolve()}/", reach]),
    }


def _rules(role: Role) -> list[tuple[str, bool]]:
    """Each of `writes` as a regular expression, and whether it grants or takes away."""
    from pathspec import GitIgnoreSpec

    patterns = GitIgnoreSpec.from_lines(role.writes).patterns
    return [(each.regex.pattern, bool(each.include)) for each in patterns if each.regex]
