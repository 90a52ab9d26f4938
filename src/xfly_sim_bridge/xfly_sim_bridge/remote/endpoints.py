"""Where the servers are, and which scene each one shows."""

import os
import re
import socket
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from xfly_core.errors import InputError, require

MAX_ENDPOINTS = 256  # each takes a thread
_FORM = re.compile(r"(?:(?P<scene>[^=]+)=)?(?P<host>[\w.-]+|\[[\da-fA-F:]+\]):(?P<port>[0-9]{1,5})")


@dataclass(frozen=True)
class Endpoint:
    scene: str | None
    host: str
    port: int

    @property
    def is_local(self) -> bool:
        return self.host in ("localhost", "::1", socket.gethostname()) or self.host.startswith("127.")

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def parse_endpoints(texts: Sequence[str]) -> list[Endpoint]:
    """Each text holds one `[SCENE=]HOST:PORT`, or several between commas or spaces."""
    endpoints = [_parse(word) for text in texts for word in text.replace(",", " ").split()]
    require(0 < len(endpoints) <= MAX_ENDPOINTS, f"give 1 to {MAX_ENDPOINTS} endpoints, not {len(endpoints)}")
    address, count = Counter(map(str, endpoints)).most_common(1)[0]
    require(count == 1, f"endpoint {address} is listed {count} times; a server has one camera in one scene")
    return endpoints


def own_share(endpoints: Sequence[Endpoint]) -> list[Endpoint]:
    """The endpoints of this process, where `torchrun` has started several: a server has only one camera."""
    rank, ranks = int(os.environ.get("LOCAL_RANK", 0)), int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    by_scene = defaultdict(list)
    for endpoint in endpoints:
        by_scene[endpoint.scene].append(endpoint)
    for scene, listed in by_scene.items():
        require(
            len(listed) >= ranks,
            f"{ranks} ranks need an endpoint each for {scene or 'the scene'}, which has {len(listed)}",
        )
    return [endpoint for listed in by_scene.values() for endpoint in listed[rank::ranks]]


def require_shown(scenes: Iterable[str], shown: Iterable[str | None]) -> None:
    """A server holds one scene, so endpoints that name none (None in `shown`) stand for one at most."""
    shown = set(shown)
    missing = sorted(set(scenes) - shown)
    require(
        len(missing) <= (None in shown),
        f"no endpoint is named for {', '.join(missing[:8])}{' and more' * (len(missing) > 8)}; "
        "a server holds one scene, so give each its own, as SCENE=HOST:PORT",
    )


def _parse(word: str) -> Endpoint:
    match = _FORM.fullmatch(word)
    if not match or not 0 < int(match["port"]) < 65536:
        raise InputError(f"endpoint {word!r} is not [SCENE=]HOST:PORT with a port from 1 to 65535")
    return Endpoint(match["scene"], match["host"].strip("[]"), int(match["port"]))
