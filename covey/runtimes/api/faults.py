"""What a failed request means. The vendors' codes decide; wording is read only where they have none."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from enum import Enum, auto

from covey.errors import CoveyError
from covey.protocol.formats.text import one_line
from covey.protocol.formats.times import parse_duration
from covey.runtimes.api.endpoint import Endpoint

_LONGEST_WAIT = timedelta(days=32)


class FaultKind(Enum):
    TRANSIENT = auto()
    EXHAUSTED = auto()
    """A usage limit that lasts for days."""
    KEY = auto()
    CREDIT = auto()
    NOT_FOUND = auto()
    OVERFLOW = auto()
    REFUSED = auto()
    GARBLED = auto()
    """A local server could not parse its own model's tool call."""
    NEEDS_RESPONSES = auto()
    """The model does not do this on Chat Completions."""
    SETUP = auto()
    """This machine's proxy or certificates."""
    INVALID = auto()


_SIGNS = {
    FaultKind.CREDIT: "insufficient_quota|billing_|organization_on_hold|credit balance is too low",
    FaultKind.EXHAUSTED: "spend_limit_reached|usage_limit_reached|specified (workspace )?API usage limits",
    FaultKind.KEY: "authentication_error|permission_error|invalid_api_key|API_KEY_INVALID"
    "|API key not valid|incorrect API key",
    FaultKind.NOT_FOUND: "model_not_found|not_found_error",
    FaultKind.OVERFLOW: "context_length_exceeded|exceed_context_size|request.too.large|prompt (is )?too long"
    "|maximum (context|model) length|exceeds? (the )?(available )?context|context size has been exceeded"
    "|input token count.* exceeds|too_many_prompt_tokens",
    FaultKind.REFUSED: r"invalid_prompt|content_filter|_policy(_violation)?\b|requires moderation",
    FaultKind.GARBLED: "failed to parse (input|tool call)|error parsing tool call|tool_use_failed",
    FaultKind.NEEDS_RESPONSES: "(use|only supported in) (the )?/?v1/responses",
    FaultKind.INVALID: r"image input|unsupported content|not a multimodal|failed to (load|process) image",
}
_UNPARSED_CALL = "failed to parse|XML syntax error|empty function name"
"""Ollama's words for a model's bad tool call. With another status than 500 they are about the request."""
_STATUSES = {
    401: FaultKind.KEY,
    402: FaultKind.CREDIT,
    403: FaultKind.KEY,
    404: FaultKind.NOT_FOUND,
    413: FaultKind.OVERFLOW,
}


class Fault(Exception):
    """An error that came inside a stream, in the shape of the SDKs' own."""

    def __init__(self, body: object) -> None:
        super().__init__(body)
        self.body = body


class Failure(CoveyError):
    def __init__(
        self,
        kind: FaultKind,
        message: str,
        hint: str,
        *,
        retry_at: datetime | None = None,
        billed: bool = False,
        complaint: str = "",
    ) -> None:
        super().__init__(message, hint)
        self.kind = kind
        self.retry_at = retry_at
        self.billed = billed
        """Whether the model may have worked on the request."""
        self.complaint = complaint
        """The server's own codes and words, which may hold the key."""


def _moment(text: str, now: datetime) -> datetime | None:
    """Seconds, a duration such as 6m0s, an RFC 3339 time or an HTTP date."""
    for read in (
        lambda: now + timedelta(seconds=float(text)),
        lambda: now + timedelta(seconds=parse_duration(text)),
        lambda: datetime.fromisoformat(text),
        lambda: parsedate_to_datetime(text),
    ):
        with suppress(ValueError, OverflowError):
            moment: datetime = read()  # type: ignore[no-untyped-call]
            return min(moment if moment.tzinfo else moment.replace(tzinfo=UTC), now + _LONGEST_WAIT)
    return None


def retry_time(headers: Mapping[str, str], message: str) -> datetime | None:
    now = datetime.now(UTC)
    moment = _moment(headers.get("retry-after", ""), now)
    if moment:
        return moment
    found = re.search(r"regain access on (?P<day>\S+) at (?P<time>\d\d:\d\d) UTC", message)
    if found:
        return _moment(f"{found['day']}T{found['time']}", now)
    delay = re.search(r"retryDelay\W+([\d.]+)s", message)  # Gemini's
    if delay:
        return _moment(delay[1], now)
    resets = {
        name: moment
        for name, value in headers.items()
        if "ratelimit" in name and "reset" in name and (moment := _moment(value, now))
    }
    # Every bucket reports when it will be full again. Only an empty one is a reason to wait that long.
    empty = [moment for name, moment in resets.items() if headers.get(name.replace("reset", "remaining")) == "0"]
    tokens = [moment for name, moment in resets.items() if "tokens" in name]
    return max(empty or tokens or resets.values(), default=None)


def _kind(status: int, words: str) -> FaultKind:
    for kind, signs in _SIGNS.items():
        if re.search(signs, words, re.IGNORECASE):
            return kind
    if status in _STATUSES:
        return _STATUSES[status]
    if status == 500 and re.search(_UNPARSED_CALL, words, re.IGNORECASE):
        return FaultKind.GARBLED
    temporary = status in (408, 409, 429) or status >= 500 or (status < 300 and "invalid_request" not in words)
    return FaultKind.TRANSIENT if temporary else FaultKind.INVALID


def _hint(kind: FaultKind, words: str, endpoint: Endpoint) -> str:
    if kind is FaultKind.KEY and not endpoint.key_variable:
        return "No key was sent. Name its variable with `api_key_env:`."
    if kind is FaultKind.INVALID and endpoint.settings.effort and re.search("effort|thinking|reasoning", words):
        return f"Change or remove `effort: {endpoint.settings.effort}`."
    return {
        FaultKind.KEY: f"Check the key in {endpoint.key_variable}.",
        FaultKind.CREDIT: "Check the account's credit.",
        FaultKind.NOT_FOUND: f"Check `model: {endpoint.settings.model}`, and `base_url` and `api` if they are set.",
        FaultKind.NEEDS_RESPONSES: "Set `api: responses`.",
    }.get(kind, "")


def _fields(body: object) -> dict[str, object]:
    """The error's own fields. Gemini puts the usual body into a list."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body
    return body if isinstance(body, dict) else {"message": body}


def _message(fields: dict[str, object]) -> str:
    message = str(fields.get("message", fields.get("detail", fields)) or "")
    match fields:
        case {"metadata": {"raw": raw}} if raw:  # OpenRouter's own words are only "Provider returned error"
            return f"{message}: {raw}"
    return message


def explain(error: Exception, endpoint: Endpoint) -> Failure:
    """Both SDKs put the decoded reply in `body`, and the HTTP response, if there was one, in `response`."""
    response = getattr(error, "response", None)
    body = getattr(error, "body", None)
    status: int = getattr(response, "status_code", 0)
    fields = _fields(body)
    cause = error.__cause__ or error
    message = _message(fields) or str(body or cause) or type(cause).__name__
    codes = " ".join(str(fields.get(name, "")) for name in ("type", "code", "param", "details"))
    words = f"{codes} {message[:2000]}"
    code = str(fields.get("code"))
    # An error inside a 200 may name the status that it stands for.
    kind = _kind(int(code) if status < 300 and re.fullmatch(r"[45][0-9][0-9]", code) else status, words)
    headers = dict(getattr(response, "headers", {})) if status >= 300 else {}
    if status != 429:  # the buckets' headers come with every reply
        headers = {"retry-after": headers.get("retry-after", "")}
    unsent = type(cause).__name__.startswith(("Connect", "Proxy"))
    if status >= 300:
        what = f"answered {status}"
    elif unsent:
        what = "cannot be reached"
    else:
        what = "broke off"
    shown = message.replace(endpoint.key, f"[{endpoint.key_variable}]") if endpoint.key_variable else message
    return Failure(
        kind,
        f"{endpoint.host} {what}: {one_line(shown, 400).rstrip('.')}.",
        _hint(kind, words, endpoint),
        retry_at=retry_time(headers, words),
        billed=status < 300 and not unsent and kind not in (FaultKind.KEY, FaultKind.CREDIT),
        complaint=words,
    )


def unusable_connection(error: Exception) -> Failure:
    """For an HTTP client that cannot be set up."""
    said = re.sub(r"(?<=://)\S*@", "", str(error))  # a proxy's address may hold a password
    return Failure(
        FaultKind.SETUP,
        f"No connection can be set up: {one_line(said, 400).rstrip('.')}.",
        "Check ALL_PROXY, HTTPS_PROXY and HTTP_PROXY (http://, https:// or socks5://), NO_PROXY and SSL_CERT_FILE.",
    )
