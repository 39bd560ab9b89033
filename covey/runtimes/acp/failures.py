"""What an agent's error means for the turn. Agents pass on their provider's words, and only some give a code."""

import re

from covey.protocol.settings.agents import agent_of
from covey.protocol.settings.role import Role
from covey.runtimes.contract import End

_BY_CODE = {-32000: End.REJECTED, -32003: End.LIMITED, -32004: End.LIMITED}
"""The protocol's codes for no login, a used-up quota and an overloaded provider."""
_STATUS = r"(?:^|\bHTTP |\bstatus:? |\bError: )([45]\d\d)\b"
_BY_WORDS = (
    (End.MAX_TURNS, r"context.(window|length)|prompt is too long|maximum number of tokens"),
    (End.REJECTED, r"api.key|unauthori[sz]ed|authenticat|(log|sign).?in\b|credit|billing|spend(ing)?.(cap|limit)"),
    (End.REJECTED, r"model.*not.(found|supported)|no such model"),
    (End.LIMITED, r"quota|(rate|usage).limit|limit.reached|too many requests|overloaded|capacity|unavailable"),
    (End.LIMITED, r"connect|timed out|fetch failed|network"),
    (End.FAILED, r"invalid.prompt|content.filter|usage policy|flagged|safety"),
)


def meaning(code: int, text: str) -> End | None:
    """`None` for an error of no known kind. `code` is the protocol's, or an HTTP status."""
    if code in _BY_CODE:
        return _BY_CODE[code]
    named = re.search(_STATUS, text)
    status = int(named[1]) if named and not 400 <= code < 600 else code
    if status in (401, 402, 403, 404):
        return End.REJECTED
    if status in (408, 429):  # Google words a limit for one minute as a matter of billing
        return End.LIMITED
    by_words = next((end for end, words in _BY_WORDS if re.search(words, text, re.IGNORECASE)), None)
    return by_words or (End.LIMITED if 500 <= status < 600 else None)


def account_remedy(role: Role) -> str:
    if role.api_key_env:
        return f"Check {role.api_key_env} and its account."
    return f"{agent_of(role.command).login_remedy}."


def described(message: str, data: object) -> str:
    """An error's text. Many agents say only "Internal error", and give the cause as data."""
    details = data.get("details") or data.get("message") if isinstance(data, dict) else data
    cause = message.removeprefix("Internal error").lstrip(": ")
    return " ".join(part for part in (cause, details) if part and isinstance(part, str))[:2000] or message
