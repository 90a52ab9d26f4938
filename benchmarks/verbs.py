"""Times each `xfly` verb as a user runs it, on a small input and on one ten times larger."""

import os
import shlex
import subprocess
import sys
import tempfile
import time

# {n} is 1 and then 10, so {n}000 is a thousand and then ten thousand. Later lines read earlier ones' files.
COMMANDS = (
    "--help",
    "plan {steps}",
    "tasks --split val --count {n}000 --out many{n}.json",
    "tasks --split val --count {n} --out few{n}.json",
    "eval --tasks many{n}.json --policy expert --flights expert{n}.jsonl",
    "eval --tasks many{n}.json --policy straight --flights straight{n}.jsonl",
    "compare straight{n}.jsonl expert{n}.jsonl",
    "eval --tasks few{n}.json",
    "export --out export{n}",
    "eval --tasks few{n}.json --checkpoint export{n}",
    "fly --tasks many{n}.json --speedup 1000",
    "collect --tasks few{n}.json --out bag{n} --camera-height 224",
    "import bag{n} --out set{n}",
    "eval --data set{n}",
    "train bc --preset smoke --out run{n} --set bc.fit.steps={n}0",
)

if __name__ == "__main__":
    os.environ.setdefault("ROS_DOMAIN_ID", "78")
    with tempfile.TemporaryDirectory() as scratch:
        for command in COMMANDS:
            seconds = []
            for n in 1, 10:
                steps = shlex.quote(", then ".join(["turn left and fly to the red barn"] * n))
                words = shlex.split(command.format(n=n, steps=steps))
                began = time.perf_counter()
                arguments = [sys.executable, "-m", "xfly_core", *words]
                subprocess.run(arguments, cwd=scratch, check=True, capture_output=True)
                seconds.append(time.perf_counter() - began)
            print(f"{seconds[0]:6.2f} s {seconds[1]:6.2f} s  xfly {command}", flush=True)
