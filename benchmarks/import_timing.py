"""Times `xfly import` as a user runs it, start-up included."""

import json
import subprocess
import sys
import time
from pathlib import Path

# The peak that a parent can ask for includes its own size at the fork, so the child reports its own.
_IMPORT = (
    "import sys, xfly_core.cli as c; assert not c.main(sys.argv[1:]); print(open('/proc/self/status').read())"
)


def timed_import(source: Path, out: Path, *flags: str) -> tuple[float, float, dict]:
    """Seconds, peak resident megabytes, and the summary."""
    summary = out.with_suffix(".json")
    command = [sys.executable, "-c", _IMPORT, "import", source, "--out", out, "--json", summary, *flags]
    began = time.perf_counter()
    words = subprocess.check_output(command, text=True).split()
    seconds = time.perf_counter() - began
    return seconds, int(words[words.index("VmHWM:") + 1]) / 1024, json.loads(summary.read_text())
