"""A merge brings other customers onto a ticket. Each gets a reply of their own, one after the other."""

from contextlib import suppress

from msgspec import Struct

from covey.outside.api import HttpApi
from covey.outside.contract import Declined
from covey.outside.zammad_types import ZammadTicket, ZammadUser


class _HistoryEntry(Struct):
    type: str = ""
    id_from: int | None = None


class _TicketHistory(Struct):
    history: list[_HistoryEntry]


def merged_customers(api: HttpApi, ticket: int) -> list[str]:
    """The addresses of the customers whose tickets were merged into this one. Only its history names those."""
    found = list[str]()
    with suppress(Declined):  # a ticket that is deleted, or out of the token's sight
        history = api.get(f"/ticket_history/{ticket}", _TicketHistory).history
        for source in {entry.id_from for entry in history if entry.type == "received_merge" and entry.id_from}:
            with suppress(Declined):
                customer = api.get(f"/tickets/{source}", ZammadTicket).customer_id
                found += [api.get(f"/users/{customer}", ZammadUser).email or "", *merged_customers(api, source)]
    return found
