"""Every verb, by its name, and how a role's call reaches it."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from covey.engine.turns.open_turn import OpenTurn
from covey.engine.turns.verbs import (
    blame_verb,
    board_verbs,
    build_verb,
    chain_verbs,
    chapter_verbs,
    common,
    file_verbs,
    forbid_verb,
    history_verbs,
    more,
    project_verbs,
    restore,
    skill_verb,
    ticket_verbs,
    undo_verbs,
)
from covey.engine.turns.verbs.base import as_tool
from covey.errors import BadInput, CoveyError
from covey.runtimes.contract import Tool, VerbReply

_MODULES = (
    common,
    file_verbs,
    history_verbs,
    blame_verb,
    more,
    restore,
    skill_verb,
    board_verbs,
    ticket_verbs,
    undo_verbs,
    chain_verbs,
    project_verbs,
    chapter_verbs,
    build_verb,
    forbid_verb,
)
VERBS = {re.sub("(?<=.)(?=[A-Z])", "_", verb.__name__).lower(): verb for module in _MODULES for verb in module.VERBS}


def tools(open_turn: OpenTurn) -> list[Tool]:
    """The verbs that the role has in this turn."""
    return [as_tool(name, verb) for name, verb in VERBS.items() if _has(open_turn, name)]


def _has(open_turn: OpenTurn, name: str) -> bool:
    return open_turn.role.may_use(name) and VERBS[name].is_offered(open_turn)


def call(open_turn: OpenTurn, name: str, arguments: Mapping[str, Any]) -> VerbReply:
    """Perform a verb. An error becomes the reply, and anything new to read is added to it."""
    with open_turn.lock:
        try:
            verb = VERBS.get(name)
            if verb is None or not _has(open_turn, name):
                raise BadInput(f"`{name}` is not something that {open_turn.role.name} can do in this turn.")
            given = {key: value for key, value in arguments.items() if value is not None}
            done = msgspec.convert(given, verb, strict=False).perform(open_turn)
            reply = VerbReply(done) if isinstance(done, str) else done
            if open_turn.memo.verdict:
                return reply
            return reply._replace(answer=reply.answer.strip(), news=open_turn.news().strip())
        except msgspec.ValidationError as error:
            return VerbReply(f"Wrong arguments for `{name}`: {error}", BadInput.code)
        except CoveyError as error:
            return VerbReply(str(error), error.code)
        except OSError as error:
            return VerbReply(f"`{name}` failed: {error}", CoveyError.code)
