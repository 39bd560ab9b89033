"""`email[:FOLDER]`: an IMAP folder has unread mail. Nothing is fetched or marked as read."""

import imaplib
import os
import re
import ssl
import sys
from base64 import b64encode

from covey.errors import BadInput, CoveyError
from covey.probes.script import TIMEOUT, main

HOST = "COVEY_IMAP_HOST"
USER = "COVEY_IMAP_USER"
PASSWORD = "COVEY_IMAP_PASSWORD"
PORT = "COVEY_IMAP_PORT"
STARTTLS = "COVEY_IMAP_STARTTLS"


def mailbox(name: str) -> str:
    """A folder's name as IMAP writes it: quoted, and in the modified UTF-7 of RFC 3501, section 5.1.3."""

    def shifted(run: re.Match[str]) -> str:
        return "&" + b64encode(run[0].encode("utf-16-be"), b"+,").decode().rstrip("=") + "-"

    return '"' + re.sub(r'(["\\])', r"\\\1", re.sub("[^ -~]+", shifted, name.replace("&", "&-"))) + '"'


def _connect() -> imaplib.IMAP4:
    # Left to itself, imaplib checks no certificate.
    host = os.environ[HOST]
    port = os.environ.get(PORT)
    context = ssl.create_default_context()
    if port and not port.isdecimal():
        raise BadInput(f"{PORT} is not a number.", "Set it to the server's port, or unset it to use the usual one.")
    if os.environ.get(STARTTLS) != "1":
        return imaplib.IMAP4_SSL(host, int(port or 993), ssl_context=context, timeout=TIMEOUT)
    server = imaplib.IMAP4(host, int(port or 143), timeout=TIMEOUT)
    server.starttls(context)
    return server


def signature(folder: str) -> str:
    """The id of the newest unread message. Reading older ones does not change it, and so wakes nobody."""
    missing = [name for name in (HOST, USER, PASSWORD) if not os.environ.get(name)]
    if missing:
        raise BadInput(f"Set {', '.join(missing)} where the dispatcher runs.")
    user = os.environ[USER]
    password = os.environ[PASSWORD]
    with _connect() as server:
        if "AUTH=PLAIN" in server.capabilities:  # LOGIN takes only ASCII
            server.authenticate("PLAIN", lambda _: f"\0{user}\0{password}".encode())
        elif (user + password).isascii():
            server.login(user, password)
        else:
            raise BadInput(f"This server takes only ASCII in {USER} and {PASSWORD}.")
        status, _ = server.select(mailbox(folder or "INBOX"), readonly=True)
        if status != "OK":
            raise CoveyError(f"The folder {folder or 'INBOX'} cannot be opened.")
        validity = server.response("UIDVALIDITY")[1][0] or b"0"
        status, found = server.uid("SEARCH", "UNSEEN")
    if status != "OK":
        raise CoveyError("The server refused to search the folder.")
    unread = [int(uid) for line in found if line for uid in line.split()]
    return f"{int(validity)} {max(unread)}" if unread else ""


if __name__ == "__main__":
    sys.exit(main(signature, imaplib.IMAP4.error))
