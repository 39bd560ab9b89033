"""Choosing the code that talks to a source. Each kind is imported only when it is used."""

from collections.abc import Callable
from datetime import datetime
from importlib import import_module

from covey.outside.contract import Connector, Webhook
from covey.protocol.settings.sources import Source, SourceKind


def connector(source: Source, clock: Callable[[], datetime]) -> Connector:
    """For a resolved source of any kind but generic. It makes no request yet."""
    made: Connector = import_module(f"covey.outside.{source.kind}").connect(source, clock)
    return made


def webhook(source: Source, clock: Callable[[], datetime]) -> Webhook:
    from covey.outside.generic import Generic

    return Generic(source) if source.kind is SourceKind.GENERIC else connector(source, clock)
