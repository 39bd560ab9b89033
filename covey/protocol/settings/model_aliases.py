"""What a role runs on if its file leaves that to the team, or names its model as Claude Code does."""

from collections.abc import Mapping, Sequence
from typing import Any

from covey.protocol.settings.runtimes import ANTHROPIC, RUNTIMES

Settings = Mapping[str, Any]
"""The fields of a role's `RuntimeSettings`."""

INHERIT = ("inherit", "default")
_OPUS = "claude-opus-5-6"
_FABLE = "claude-fable-5-2"
_ALIASES = {
    "haiku": "claude-haiku-5-5",
    "sonnet": ANTHROPIC.default_model,
    "opus": _OPUS,
    "opusplan": ANTHROPIC.default_model,
    "fable": _FABLE,
    "best": _FABLE,
}
"""For the API, which takes no alias. Claude Code itself is given the alias."""


def full_name(model: str) -> str | None:
    """`None` if it is no alias."""
    return _ALIASES.get(model.lower().removesuffix("[1m]"))


def _is_anthropic(runtime: str) -> bool:
    return RUNTIMES[runtime].vendor == ANTHROPIC


def for_runtime(runtime: str, model: str, team: Sequence[Settings]) -> str:
    """The model's name for a role that names its own runtime."""
    description = RUNTIMES[runtime]
    is_alias = full_name(model) is not None
    if is_alias and _is_anthropic(runtime):
        return (full_name(model) or "") if description.api else model.lower()
    if model and not is_alias and model.lower() not in INHERIT:
        return model
    inherited = next((each["model"] for each in team if each["runtime"] == runtime), "")
    return inherited or (description.api.default_model if description.api else "")


def from_team(model: str, team: Sequence[Settings]) -> dict[str, Any]:
    """The settings of the first of `team` that has the model. Raises `ValueError` if none has.

    As in Claude Code, an alias that is not to be had stands for the inherited model.
    """
    if not team:
        return {"runtime": "claude-code", "model": for_runtime("claude-code", model, ())}
    is_claude = bool(full_name(model)) or model.startswith(ANTHROPIC.model_prefix)
    chosen = next((each for each in team if is_claude and _is_anthropic(each["runtime"])), team[0])
    runtime = chosen["runtime"]
    if model.startswith(ANTHROPIC.model_prefix) and not (_is_anthropic(runtime) or chosen["base_url"]):
        raise ValueError(f"the team runs on `{runtime}`, which has no `{model[:60]}`")
    name = for_runtime(runtime, model, [chosen])
    if name == chosen["model"]:
        return dict(chosen)
    of_the_model = ("price", "max_tokens", "effort")
    return {key: value for key, value in chosen.items() if key not in of_the_model} | {"model": name}
