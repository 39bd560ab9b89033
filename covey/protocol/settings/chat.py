"""Triage, the org chart and voices."""

from covey.protocol.shapes import Shape


class Triage(Shape, frozen=True, kw_only=True):
    model: str
    api_key_env: str = ""


class Voice(Shape, frozen=True, kw_only=True):
    note: str = ""


class Person(Shape, frozen=True, kw_only=True):
    department: str = ""


class Department(Shape, frozen=True, kw_only=True):
    voice: str = ""
