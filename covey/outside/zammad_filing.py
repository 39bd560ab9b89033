"""Changing a Zammad ticket's state, tags, priority, group and owner."""

from typing import Any

from msgspec.structs import replace

from covey.errors import BadInput
from covey.outside.api import HttpApi
from covey.outside.contract import Declined
from covey.outside.zammad_types import Choice
from covey.protocol.formats.text import one_line
from covey.protocol.formats.times import stamp
from covey.protocol.tickets import filing_requests
from covey.protocol.tickets.content import TicketFiling

CLOSED = ("closed", "merged", "removed")
"""Names of states, and of their types."""
_NOT_BY_HAND = ("merged", "removed")


def note(text: str, marker: str) -> dict[str, Any]:
    body = f"{text}\n\n[ref {marker}]"
    return {"body": body, "content_type": "text/plain", "type": "note", "sender": "Agent", "internal": True}


def states(api: HttpApi) -> list[Choice]:
    return api.get("/ticket_states", list[Choice], {"expand": "true"})


def _chosen(typed: str, choices: list[Choice], what: str) -> Choice:
    active = [choice for choice in choices if choice.active]
    for choice in active:
        if filing_requests.names(typed, choice.name):
            return choice
    names = ", ".join(choice.name for choice in active)
    raise BadInput(f"There is no {what} `{one_line(typed, 40)}`.", f"Use one of: {one_line(names, 1000)}.")


def checked(api: HttpApi, filing: TicketFiling) -> TicketFiling:
    is_pending = False
    if filing.state:
        state = _chosen(filing.state, [each for each in states(api) if each.state_type not in _NOT_BY_HAND], "state")
        filing = replace(filing, state=state.name)
        is_pending = state.state_type.startswith("pending")
    if is_pending and not filing.until:
        raise BadInput(f"The state `{filing.state}` needs `until`.", "Give a time such as 3d, or a date.")
    if filing.until and not is_pending:
        raise BadInput("Only a pending state has an `until`.")
    if filing.priority:
        priority = _chosen(filing.priority, api.get("/ticket_priorities", list[Choice]), "priority")
        filing = replace(filing, priority=priority.name)
    if filing.group:
        filing = replace(filing, group=_chosen(filing.group, api.get("/groups", list[Choice]), "group").name)
    return filing


def file(api: HttpApi, ticket: int, filing: TicketFiling, text: str, marker: str) -> None:
    """Adding a tag again changes nothing. Zammad stores the rest together with the note, or not at all."""
    for tag in filing.tags:
        api.post("/tags/add", {"object": "Ticket", "o_id": ticket, "item": tag})
    fields = {
        "state": filing.state,
        "pending_time": stamp(filing.until) if filing.until else "",
        "priority": filing.priority,
        "group": filing.group,
        "owner": filing.owner,
    }
    changed = {name: value for name, value in fields.items() if value}
    api.send("PUT", f"/tickets/{ticket}", changed | {"article": note(text, marker)})


def reopen(api: HttpApi, ticket: int) -> None:
    state = next((each for each in states(api) if each.active and each.state_type == "open"), None)
    if state is None:
        raise Declined("Zammad has no state of the type `open`.")
    api.send("PUT", f"/tickets/{ticket}", {"state": state.name})
