"""Settings of the shipped checks."""

from covey.protocol.shapes import Shape


class Names(Shape, frozen=True, kw_only=True):
    forbidden: tuple[str, ...] = ()
    canon: tuple[str, ...] = ("kanon/",)


class Quotes(Shape, frozen=True, kw_only=True):
    sources: tuple[str, ...] = ("zapisy/",)
