"""What a verb is. Each is defined once; the command line, the API tools and MCP all offer it."""

from functools import cache
from inspect import cleandoc
from typing import Any, ClassVar, get_origin

import msgspec

from covey.engine.turns.open_turn import OpenTurn
from covey.runtimes.contract import Tool, VerbReply


class Verb(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The docstring is what a model reads, and the fields are the arguments."""

    reads_only: ClassVar[bool] = False
    """It changes nothing, so it runs even after a call that failed."""

    def perform(self, open_turn: OpenTurn) -> str | VerbReply:
        raise NotImplementedError

    @classmethod
    def is_offered(cls, open_turn: OpenTurn) -> bool:
        return True


_JSON_TYPES = {str: "string", int: "integer", bool: "boolean"}


@cache
def as_tool(name: str, verb: type[msgspec.Struct]) -> Tool:
    """A schema with nothing in it but names and types: it is sent with every request."""
    fields = msgspec.structs.fields(verb)
    listed = {"type": "array", "items": {"type": "string"}}
    types = {f.name: listed if get_origin(f.type) else {"type": _JSON_TYPES[f.type]} for f in fields}
    schema: dict[str, Any] = {"type": "object", "properties": types}
    required = [field.name for field in fields if field.required]
    if required:
        schema["required"] = required
    return Tool(name, cleandoc(verb.__doc__ or ""), schema, reads_only=issubclass(verb, Verb) and verb.reads_only)
