"""Outside systems that deliver events."""

from covey.protocol.shapes import Shape


class Source(Shape, frozen=True, kw_only=True):
    role: str = ""
    secret_env: str = ""
    token_env: str = ""
