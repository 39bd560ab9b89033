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
    INVALID = auto()


_SIGNS = {
    FaultKind.CREDIT: "insufficient_quota|billing_|organization_on_hold|credit balance is too low",
    FaultKind.EXHAUSTED: "spend_limit_reached|usage_limit_reached|specified (workspace )?API usage limits",
    FaultKind.KEY: "authentication_error|permission_error|invalid_api_key",
    FaultKind.NOT_FOUND: "model_not_found|not_found_error",
    FaultKind.OVERFLOW: "context_length_exceeded|exceed_context_size|request.too.large|prompt is too long"
    "|maximum context length|exceeds? (the )?(available )?context|context size has been exceeded",
    FaultKind.REFUSED: r"invalid_prompt|content_filter|_policy(_violation)?\b",
    FaultKind.GARBLED: "failed to parse (input|tool call)|error parsing tool call|tool_use_failed",
    FaultKind.INVALID: r"image input|unsupported content|not a multimodal|failed to (load|process) image",
}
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
    def __init__(self, kind: FaultKind, message: str, hint: str, retry_at: datetime | None, billed: bool) -> None:
        super().__init__(message, hint)
        self.kind = kind
        self.retry_at = retry_at
        self.billed = billed
        """Whether the model may have worked on the request."""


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


def _retry_at(headers: Mapping[str, str], message: str) -> datetime | None:
    now = datetime.now(UTC)
    moment = _moment(headers.get("retry-after", ""), now)
    if moment:
        return moment
    found = re.search(r"regain access on (?P<day>\S+) at (?P<time>\d\d:\d\d) UTC", message)
    if found:
        return _moment(f"{found['day']}T{found['time']}", now)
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
    temporary = status in (408, 409, 429) or status >= 500 or (status < 300 and "invalid_request" not in words)
    return FaultKind.TRANSIENT if temporary else FaultKind.INVALID


def _hint(kind: FaultKind, endpoint: Endpoint) -> str:
    if kind is FaultKind.KEY and not endpoint.key_variable:
        return "No key was sent. Name its variable with `api_key_env:`."
    return {
        FaultKind.KEY: f"Check the key in {endpoint.key_variable}.",
        FaultKind.CREDIT: "Check the account's credit.",
        FaultKind.NOT_FOUND: f"Check `model: {endpoint.settings.model}`, and `base_url` and `api` if they are set.",
    }.get(kind, "")


def explain(error: Exception, endpoint: Endpoint) -> Failure:
    """Both SDKs put the decoded reply in `body`, and the HTTP response, if there was one, in `response`."""
    response = getattr(error, "response", None)
    body = getattr(error, "body", None)
    status: int = getattr(response, "status_code", 0)
    if isinstance(body, dict):
        body = body.get("error") or body
    fields = body if isinstance(body, dict) else {"message": body}
    cause = error.__cause__ or error
    message = str(fields.get("message") or body or cause) or type(cause).__name__
    codes = " ".join(str(fields.get(name, "")) for name in ("type", "code", "details"))
    kind = _kind(status, f"{codes} {message[:2000]}")
    headers = dict(getattr(response, "headers", {})) if status >= 300 else {}
    if status != 429:  # the buckets' headers come with every reply
        headers = {"retry-after": headers.get("retry-after", "")}
    unsent = type(cause).__name__.startswith("Connect")
    if status >= 300:
        what = f"answered {status}"
    elif unsent:
        what = "cannot be reached"
    else:
        what = "broke off"
    shown = message.replace(endpoint.key, f"[{endpoint.key_variable}]") if endpoint.key_variable else message
    text = f"{endpoint.host} {what}: {one_line(shown, 400).rstrip('.')}."
    return Failure(kind, text, _hint(kind, endpoint), _retry_at(headers, message), billed=status < 300 and not unsent)
