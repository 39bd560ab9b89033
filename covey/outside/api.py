"""Requests to an outside system's JSON API, with its paging and its rate limits."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any, TypeVar

import httpx2
import msgspec

from covey.outside.contract import Declined, Gone, Locked, OutsideError, Unavailable, Unclear
from covey.protocol.formats.text import one_line
from covey.protocol.settings.sources import Source

T = TypeVar("T")
Query = Mapping[str, str | int | list[int]]

TIMEOUT = 30.0
_LIMITED_SECONDS = 60.0
"""How long to keep away after a rate limit that names no end."""
_LONGEST_WAIT = 86400.0
_MOST_REMEMBERED = 1000


class HttpApi:
    def __init__(
        self,
        source: Source,
        base: str,
        scheme: str,
        clock: Callable[[], datetime],
        headers: Mapping[str, str] = {},
        *,
        conditional: bool = False,
    ) -> None:
        """`scheme` is what stands before the token in the Authorization header.

        With `conditional`, a repeated GET only asks whether the answer has changed, which GitHub does not count.
        """
        self._conditional = conditional
        self._remembered: dict[str, httpx2.Response] = {}
        self._source = source
        self._base = base
        self._scheme = scheme
        self._clock = clock
        self._headers = headers
        self.answered = clock()
        """When the system last answered, by its own clock."""
        self._quiet_until = self.answered

    @cached_property
    def _client(self) -> httpx2.Client:
        # A POST on a connection that the server has dropped meanwhile would have an unclear result.
        limits = httpx2.Limits(max_keepalive_connections=0)
        return httpx2.Client(timeout=TIMEOUT, limits=limits, headers={"User-Agent": "covey", **self._headers})

    def get(self, path: str, shape: type[T], query: Query | None = None) -> T:
        return self._decoded(self._get(path, httpx2.QueryParams(query)), shape)

    def pages(self, path: str, shape: type[list[T]], query: Query | None = None) -> Iterator[T]:
        """Follows the Link header. Only its query is taken, so that the token goes nowhere else."""
        params = httpx2.QueryParams(query)
        while True:
            answer = self._get(path, params)
            is_null = answer.content.strip() == b"null"  # how Gitea spells some empty lists
            items = [] if is_null else self._decoded(answer, shape)
            following = answer.links.get("next")
            if not following and str(len(items)) == params.get("per_page"):
                # A full last page stays the same when another page begins after it.
                self._remembered.pop(f"{path}?{params}", None)
            yield from items
            if not following:
                return
            next_params = httpx2.URL(following["url"]).params
            if next_params == params:
                return
            params = next_params

    def exists(self, path: str) -> bool:
        with suppress(Gone):
            return self._request("GET", path).is_success
        return False

    def post(self, path: str, body: Mapping[str, Any]) -> None:
        self.send("POST", path, body)

    def ask(self, path: str, shape: type[T], body: Mapping[str, Any]) -> T:
        """A POST that only reads."""
        return self._decoded(self._request("POST", path, json=body), shape)

    def send(self, method: str, path: str, body: Mapping[str, Any]) -> None:
        self._request(method, path, json=body)

    def download(self, path: str, most: int) -> bytes:
        """The content, cut after `most` + 1 bytes so that the caller can tell that there was more."""
        data = bytearray()
        with self._streamed(path) as answer:
            for chunk in answer.iter_bytes():
                data += chunk
                if len(data) > most:
                    break
        return bytes(data[: most + 1])

    def lines(self, path: str) -> Iterator[str]:
        """A text of any length."""
        with self._streamed(path) as answer:
            yield from answer.iter_lines()

    @contextmanager
    def _streamed(self, path: str) -> Iterator[httpx2.Response]:
        """Files are often served from another host. httpx2 follows a redirect there without the token."""
        with closing(self._request("GET", path, stream=True)) as answer:
            try:
                yield answer
            except httpx2.HTTPError as error:
                raise Unavailable(f"{self._source.name} broke off its answer ({type(error).__name__}).") from None

    def _get(self, path: str, params: httpx2.QueryParams) -> httpx2.Response:
        address = f"{path}?{params}"
        earlier = self._remembered.pop(address, None)
        answer = self._request("GET", path, etag=earlier.headers["etag"] if earlier else "", params=params)
        if earlier and answer.status_code == 304:
            answer = earlier
        if self._conditional and "etag" in answer.headers:
            self._remembered[address] = answer
            if len(self._remembered) > _MOST_REMEMBERED:
                del self._remembered[next(iter(self._remembered))]
        return answer

    def _decoded(self, answer: httpx2.Response, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(answer.content, type=shape, strict=False)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            message = f"{self._source.name} does not answer like {self._source.kind} at {answer.url.path}."
            raise Unavailable(message, f"Check its `url:`. {error}") from None

    def _request(self, method: str, path: str, *, etag: str = "", stream: bool = False, **more: Any) -> httpx2.Response:
        name = self._source.name
        variable = self._source.token_env
        token = os.environ.get(variable, "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise Locked(f"The variable {variable} does not hold a token for {name}.")
        left = (self._quiet_until - self._clock()).total_seconds()
        if left > 0:
            raise Unavailable(f"The rate limit of {name} is reached.", wait=left)
        headers = {"Authorization": self._scheme + token}
        if etag:
            headers["If-None-Match"] = etag
        try:
            request = self._client.build_request(method, self._base + path, headers=headers, **more)
            answer = self._client.send(request, stream=stream, follow_redirects=stream)
            if not answer.is_success:
                answer.read()
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.InvalidURL) as error:
            raise Unavailable(f"{name} cannot be reached.", f"{error}.") from None
        except httpx2.HTTPError as error:
            kind = Unavailable if method == "GET" else Unclear
            raise kind(f"{name} gave no answer ({type(error).__name__}).") from None
        self.answered = _moment(answer.headers.get("date", "")) or self._clock()
        wait = min(self._asked_wait(answer), _LONGEST_WAIT)
        if wait:
            self._quiet_until = self._clock() + timedelta(seconds=wait)
        if not (answer.is_success or (etag and answer.status_code == 304)):
            raise self._error(answer, wait, one_line(answer.text.replace(token, "[secret]"), 200))
        return answer

    def _asked_wait(self, answer: httpx2.Response) -> float:
        after = answer.headers.get("retry-after", "")
        reset = answer.headers.get("x-ratelimit-reset", "")
        if after.isdecimal():
            return max(1.0, float(after))
        moment = _moment(after)
        if moment:
            return max(1.0, (moment - self.answered).total_seconds())
        if answer.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
            return max(1.0, float(reset) - self.answered.timestamp())
        limited = answer.status_code == 429 or (answer.status_code == 403 and "rate limit" in answer.text.lower())
        return _LIMITED_SECONDS if limited else 0.0

    def _error(self, answer: httpx2.Response, wait: float, said: str) -> OutsideError:
        name = self._source.name
        status = answer.status_code
        request = answer.request
        message = f"{name} answered {status} to {request.method} {request.url.path}."
        if wait and status in (403, 429):
            return Unavailable(f"The rate limit of {name} is reached.", wait=wait)
        if status == 401:
            return Locked(f"{name} does not accept the token in {self._source.token_env}.", said)
        if status >= 500 or status == 408:
            kind = Unavailable if request.method == "GET" else Unclear
            return kind(message, said, wait)
        if answer.is_redirect:
            said = f"It has moved to {one_line(answer.headers.get('location', ''))}; correct covey.yaml."
        if status in (404, 410):
            return Gone(message, said)
        return Declined(message, said)


def _moment(text: str) -> datetime | None:
    with suppress(ValueError):
        moment = parsedate_to_datetime(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
