"""Where the servers are, and which scene each one shows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from xfly_core.errors import InputError, require

MAX_ENDPOINTS = 256  # each takes a thread
_FORM = re.compile(r"(?:(?P<scene>[^=]+)=)?(?P<host>[\w.-]+|\[[\da-fA-F:]+\]):(?P<port>[0-9]{1,5})")


@dataclass(frozen=True)
class Endpoint:
    scene: str | None
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def parse_endpoints(texts: Sequence[str]) -> list[Endpoint]:
    """Each text holds one `[SCENE=]HOST:PORT`, or several between commas or spaces."""
    endpoints = [_parse(word) for text in texts for word in text.replace(",", " ").split()]
    require(0 < len(endpoints) <= MAX_ENDPOINTS, f"give 1 to {MAX_ENDPOINTS} endpoints, not {len(endpoints)}")
    address, count = Counter(map(str, endpoints)).most_common(1)[0]
    require(count == 1, f"endpoint {address} is listed {count} times; a server has one camera in one scene")
    return endpoints


def _parse(word: str) -> Endpoint:
    match = _FORM.fullmatch(word)
    if not match or not 0 < int(match["port"]) < 65536:
        raise InputError(f"endpoint {word!r} is not [SCENE=]HOST:PORT with a port from 1 to 65535")
    return Endpoint(match["scene"], match["host"].strip("[]"), int(match["port"]))
