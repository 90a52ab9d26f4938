"""What any source of tasks may be asked for."""

from typing import get_args

from xfly_core.errors import require
from xfly_core.tasks import Split

MAX_TASKS = 1_000_000  # about 3 GB in memory


def require_request(split: Split, count: int, seed: int) -> None:
    require(split in get_args(Split), f"split must be one of {', '.join(get_args(Split))}, not {split!r}")
    require(1 <= count <= MAX_TASKS, f"count must be from 1 to {MAX_TASKS:,}, not {count}")
    require(0 <= seed < 2**63, f"seed must be from 0 to 2^63 - 1, not {seed}")
