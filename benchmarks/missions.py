"""Missions in a row through the real graph, with a rough vehicle, beside `xfly eval` on the same tasks.

python benchmarks/missions.py                       # 100 `unseen` missions; about 12 minutes on 2 cores
python benchmarks/missions.py --no-depth-brake --no-compare
python benchmarks/missions.py --scene SITE --tasks benchmarks/sites/tasks/threecross.json
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import pairwise, repeat
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import tyro

from xfly_core.geometry import SUCCESS_RADIUS, controls_between, distance
from xfly_core.goals import goal_distance
from xfly_core.missions import SECOND, Chunk
from xfly_core.processes import started
from xfly_core.task_files import read_tasks, write_tasks
from xfly_core.tasks import Split, Task
from xfly_policy.graph import Graph

ROUGH = {"lag": 0.4, "tilt": True, "wind": 2.0, "pose_noise": 0.05, "camera_delay": 0.1}
CRUISE = 5.0  # m/s


@dataclass(frozen=True)
class Options:
    split: Split = "unseen"
    count: int = 100
    scene: str = ""
    """A site, in place of the city. It needs --tasks."""
    tasks: Path | None = None
    """Fly the first of these, in place of the split's."""
    checkpoint: str = ""
    depth_brake: bool = True
    rough: bool = True
    """Vehicle lag, tilt, wind, pose noise and 100 ms of camera delay."""
    interrupt: bool = False
    """Also disable the follower for a second in every eight."""
    compare: bool = True
    """Run `xfly eval` on the same tasks afterwards."""
    graphs: int = 2
    """Flown side by side, each in its own namespace."""
    json: Path | None = None
    """Write each mission's outcome here."""


def fly(tasks: list[Task], number: int, options: Options) -> list[dict]:
    from std_srvs.srv import SetBool, Trigger

    from xfly_core.ros import messages, topics
    from xfly_policy.ros.monitor import watching

    os.environ["NUMBA_NUM_THREADS"] = "1"  # the graphs share the cores

    folder = tempfile.TemporaryDirectory()
    write_tasks(Path(folder.name, "tasks.json"), tasks)  # the bridge takes its camera from the first
    graph = Graph(
        scene=options.scene,
        tasks=f"{folder.name}/tasks.json",
        checkpoint=options.checkpoint,
        speedup=1000,
        camera_height=448 if options.scene else 224,
        namespace=f"drone{number}",
    )
    extra = {
        "policy": {"threads": 1},
        "follower": {"depth_brake": options.depth_brake},
        "bridge": {"announce_task": False, "view_file": "", "seed": number, "patience": 60.0},
    }
    extra["bridge"] |= ROUGH if options.rough else {}
    with folder, watching(graph) as monitor, ExitStack() as stack:
        log = stack.enter_context(tempfile.TemporaryFile())
        nodes = [replace(node, parameters={**node.parameters, **extra[node.name]}) for node in graph.nodes()]
        processes = [stack.enter_context(started(node, log)) for node in nodes]
        reset, instruction = topics.RESET.publisher(monitor.node), topics.REQUEST.publisher(monitor.node)
        abort = monitor.node.create_client(Trigger, topics.ABORT_SERVICE)
        enable = monitor.node.create_client(SetBool, topics.ENABLE_SERVICE)
        track: dict[int, np.ndarray] = {}

        def until(condition) -> None:
            while not condition():
                second = monitor.time // SECOND
                monitor.spin()
                if options.interrupt and monitor.time // SECOND != second:
                    enable.call_async(SetBool.Request(data=second % 8 > 0))
                track[monitor.time] = monitor.pose
                if any(process.poll() is not None for process in processes):
                    log.seek(0)
                    sys.exit(log.read().decode())

        def mission(task: Task) -> dict:
            reset.publish(messages.pose_message(task.start, 0, task.scene))
            until(lambda: distance(monitor.pose, task.start) < 2 and not monitor.collided)
            began = monitor.time
            until(lambda: monitor.time > began + SECOND // 2)
            track.clear()
            instruction.publish(messages.request_message(task.name, task.instruction))
            until(lambda: monitor.status.mission == task.name)
            until(lambda: monitor.finished or monitor.collided)
            gap = float(goal_distance(task, monitor.pose[None])[0])
            stopped = monitor.status.state == "stopped"
            outcome = "collision" if monitor.collided else "stop" if stopped else monitor.status.reason
            if not monitor.status.ended:
                abort.call_async(Trigger.Request())
                until(lambda: monitor.status.ended)
            return {
                "task": task.name,
                "outcome": outcome.partition(":")[0],
                "distance": gap,
                "success": outcome == "stop" and gap < SUCCESS_RADIUS,
                "decisions": monitor.decisions,
                "seconds": (monitor.time - began) / SECOND,
                "boundary_speeds": boundary_speeds(monitor.chunks, track),
            }

        until(lambda: monitor.status.reason and monitor.pose is not None and abort.service_is_ready())
        until(lambda: reset.get_subscription_count() and instruction.get_subscription_count())
        return [mission(task) for task in tasks]


def boundary_speeds(chunks: list[Chunk], track: dict[int, np.ndarray]) -> list[float]:
    """At each decision within a straight leg, the lowest speed from 0.5 s before it to 1.5 s after."""
    stamps, poses = np.array(list(track)) / SECOND, np.array(list(track.values()))
    speeds = []
    for before, after in pairwise(chunks):
        steps = np.vstack([controls_between(before.poses[-5:]), controls_between(after.poses[:5])])
        if (steps[:, 0] > 2).all() and (np.abs(steps[:, 2:]) < (0.5, np.radians(5))).all():
            times = after.stamp / SECOND + np.arange(-0.75, 1.8, 0.1)
            places = np.stack([np.interp(times, stamps, axis) for axis in poses.T[:3]], axis=1)
            speeds.append(float(distance(places[:-5], places[5:]).min() / 0.5))  # averages the noise out
    return speeds


def evaluate(tasks: list[Task], options: Options) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        file, scores = Path(folder, "tasks.json"), Path(folder, "scores.json")
        write_tasks(file, tasks)
        command = [sys.executable, "-m", "xfly_core", "eval", "--tasks", file, "--json", scores]
        command += ["--checkpoint", options.checkpoint] if options.checkpoint else []
        command += ["--scene", options.scene] if options.scene else []
        subprocess.run(command, check=True, stdout=sys.stderr)
        return json.loads(scores.read_text())


def main(options: Options) -> None:
    from xfly_sim_bridge.embedded.splits import make_tasks

    os.environ.setdefault("ROS_DOMAIN_ID", "71")
    began = time.monotonic()
    if options.tasks:
        tasks = read_tasks(options.tasks)[: options.count]
        cameras = dict.fromkeys(task.camera for task in tasks)  # a graph has one camera
        shares = [[task for task in tasks if task.camera == camera] for camera in cameras]
    else:
        tasks = make_tasks(options.split, options.count, seed=0)
        shares = [tasks[number :: options.graphs] for number in range(options.graphs)]
    with ProcessPoolExecutor(options.graphs, get_context("spawn")) as pool:
        flown = [row for rows in pool.map(fly, shares, range(len(shares)), repeat(options)) for row in rows]
    if options.json:
        options.json.write_text(json.dumps(flown, indent=1))

    simulated, real = sum(row["seconds"] for row in flown), time.monotonic() - began
    outcomes = Counter(row["outcome"] for row in flown)
    speeds = np.array([speed for row in flown for speed in row["boundary_speeds"]] or [np.nan]) / CRUISE
    print(f"{len(flown)} missions, {simulated:.0f} s flown in {real:.0f} s: {dict(outcomes)}")
    print(
        f"graph:     SR {np.mean([row['success'] for row in flown]):.1%}, "
        f"collisions {outcomes['collision'] / len(flown):.1%}, depth brake {options.depth_brake}"
    )
    print(
        f"speed across {len(speeds)} straight chunk boundaries, of cruise: lowest {speeds.min():.0%}, "
        f"median {np.median(speeds):.0%}, above 70% at {np.mean(speeds > 0.7):.1%} of them",
        flush=True,
    )
    if not options.compare:
        return
    scores = evaluate(tasks, options)
    print(
        f"xfly eval: SR {scores['sr']:.1f}%, by the deployed rule {scores['sr_deployed']:.1f}%, "
        f"collisions {scores['collision_rate']:.1f}%"
    )


if __name__ == "__main__":
    main(tyro.cli(Options))
