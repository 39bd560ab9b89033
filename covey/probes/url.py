"""`url:ADDRESS`: what an address serves has changed."""

import sys
from hashlib import blake2s

import httpx2

from covey.errors import BadInput, CoveyError
from covey.probes.script import TIMEOUT, main

MAX_BYTES = 64 * 1024 * 1024


def signature(address: str) -> str:
    if not address.lower().startswith(("http://", "https://")):
        raise BadInput("No web address is named.", "Write `only-if: url:https://…`.")
    digest = blake2s()
    size = 0
    with httpx2.stream("GET", address, follow_redirects=True, timeout=TIMEOUT) as response:
        if not response.is_success:
            raise CoveyError(f"{response.url.host} answered {response.status_code} {response.reason_phrase}.")
        for chunk in response.iter_bytes():
            digest.update(chunk)
            size += len(chunk)
            if size > MAX_BYTES:
                raise CoveyError(f"The answer of {response.url.host} is larger than {MAX_BYTES >> 20} MiB.")
    return digest.hexdigest()


if __name__ == "__main__":
    sys.exit(main(signature, httpx2.HTTPError, httpx2.InvalidURL))
