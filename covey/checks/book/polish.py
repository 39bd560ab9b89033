"""Where the speakers still find the forms of a name."""

from covey.protocol.book.polish import forms

__all__ = ["forms"]
