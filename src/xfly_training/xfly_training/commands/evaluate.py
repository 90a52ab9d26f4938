"""`xfly eval`"""

import hashlib
import math
import os
import sys
from contextlib import closing
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from xfly_core.errors import require
from xfly_core.files import require_apart, write_json
from xfly_core.geometry import CHUNK, SUCCESS_RADIUS
from xfly_core.options import World, parse
from xfly_core.task_files import read_tasks
from xfly_core.tasks import Task
from xfly_policy.mission.settings import NAME_A_CHECKPOINT
from xfly_sim_bridge.simulator import Simulator
from xfly_sim_bridge.worlds import open_simulator, open_world
from xfly_training.metrics import SOON, summarise
from xfly_training.rollout.flight import Flight

PACKAGES = ("xfly_core", "xfly_policy", "xfly_sim_bridge", "xfly_training")


@dataclass(frozen=True, kw_only=True)
class Options(World):
    """Score a policy: fly each task once, and average over where it would first have stopped."""

    checkpoint: Path | None = None
    """A checkpoint's folder, `shipped` (the default in a city) or `open` (the default in a site)."""
    data: tuple[Path, ...] = ()
    """In place of --tasks: score controls and STOP on these training sets, with no simulator."""
    policy: Literal["checkpoint", "expert", "still", "straight"] = "checkpoint"
    """`still` stops where it starts; `straight` flies ahead for the one distance that scores best."""
    k: int = CHUNK
    """Controls flown between decisions, from 1 to 8."""
    radius: float | None = None
    """Metres from the goal within which a flight succeeds. By default 20, or a recorded flight's own."""
    seed: int = 0
    """Fixes each route's light and flow noise."""
    device: str = "auto"
    """cpu, cuda, or auto for a GPU where there is one."""
    json: Path | None = None
    """Write the metrics here."""
    report: Path | None = None
    """Write an HTML page here: the metrics beside the baselines', outcomes, and maps of the worst flights."""

    def __post_init__(self) -> None:
        require(1 <= self.k <= CHUNK, f"--k must be from 1 to {CHUNK}, not {self.k}")
        require(0 < self.success_radius < math.inf, f"--radius must be above 0, not {self.radius}")
        require(not (self.json and self.json.is_dir()), f"--json {self.json} is a folder")
        if self.policy == "checkpoint" and self.sim in ("airsim", "unrealcv"):
            require(self.checkpoint, NAME_A_CHECKPOINT)
        if self.report:
            require(self.report.suffix in (".html", ".htm"), f"--report {self.report} must end in .html")
            require(not self.report.is_dir(), f"--report {self.report} is a folder")
            require(not self.data, "--report shows flights, so it needs --tasks in place of --data")

    @property
    def success_radius(self) -> float:
        return SUCCESS_RADIUS if self.radius is None else self.radius

    @property
    def chosen_checkpoint(self) -> Path:
        return self.checkpoint or Path(self.default_checkpoint or "shipped")


def main(arguments: list[str]) -> int:
    options = parse(Options, "eval", arguments)
    _protect_inputs(options)
    if options.data:
        return _score_data(options)
    require(options.tasks, "give --tasks FILE, which `xfly tasks` writes, or --data DIR")
    assert options.tasks
    tasks = read_tasks(options.tasks)
    flights = _flights(options, tasks)
    summary = summarise(tasks, flights[options.policy], options.success_radius)
    _print(summary)  # first, so that a file which cannot be written loses no result
    if options.json:
        write_json(options.json, summary)
    if options.report:
        _report(options, options.report, tasks, flights)
    return 0


def _protect_inputs(options: Options) -> None:
    outputs = options.json, options.report
    require_apart(*outputs, tasks=options.tasks, data=options.data, landmarks=options.landmarks)
    require_apart(*outputs, scene=open_world(options).files if options.kind == "site" else options.scene)
    if options.checkpoint or options.policy == "checkpoint":
        from xfly_policy.checkpoint import CONFIG, WEIGHTS, folder_of

        folder = folder_of(options.chosen_checkpoint)
        require_apart(*outputs, checkpoint=[folder / CONFIG, folder / WEIGHTS])


def _report(options: Options, path: Path, tasks: list[Task], flights: dict[str, list[Flight]]) -> None:
    from xfly_training.reports.page import write_report

    assert options.tasks
    world = None if options.policy == "still" else open_world(options)
    place = f" {world.place}" if world else ""
    radius = options.success_radius
    about = f"{len(tasks)} routes of {options.tasks.name}{place}. Success is ending within {radius:g} m."
    if options.policy == "checkpoint":
        name = options.chosen_checkpoint.resolve().name
        flights = {f"checkpoint {name}": flights.pop("checkpoint"), **flights}
        about += f" It decides every {options.k} controls, with seed {options.seed}."
    write_report(path, tasks, flights, radius, about, world)


def _score_data(options: Options) -> int:
    require(not options.tasks, "give --tasks or --data, not both")
    require(options.policy == "checkpoint", f"--data scores a checkpoint, not --policy {options.policy}")
    from xfly_policy.policy import Policy
    from xfly_training.data.recorded import Recordings
    from xfly_training.data.scoring import score_recordings, table
    from xfly_training.engine.progress import progress_bars

    recordings = Recordings(options.data)
    policy = Policy.load(options.chosen_checkpoint, options.device)
    with progress_bars() as show:
        summary = score_recordings(
            policy,
            recordings,
            options.k,
            options.seed,
            options.radius,
            lambda done: show("scoring", done, len(recordings), {}),
        )
    print(table(summary))
    if options.json:
        write_json(options.json, summary)
    return 0


def _flights(options: Options, tasks: list[Task]) -> dict[str, list[Flight]]:
    """The policy's flights, and after them the baselines' if there is to be a report."""
    from xfly_training.rollout import baselines

    if options.policy == "still":
        return {"still": baselines.still(tasks)}
    device = "cpu"
    if options.policy == "checkpoint":
        from xfly_policy.runtime.devices import find_device

        device = str(find_device(options.device))
    with closing(open_simulator(options, device, {task.scene for task in tasks})) as simulator:
        pilots = {
            "checkpoint": lambda: _fly_checkpoint(options, tasks, simulator, device),
            "expert": lambda: baselines.expert(tasks, simulator),
            "straight": lambda: baselines.straight(tasks, simulator, options.success_radius),
            "still": lambda: baselines.still(tasks),
        }
        beside = ["expert", "straight", "still"] if options.report else []
        return {name: pilots[name]() for name in dict.fromkeys([options.policy, *beside])}


def _fly_checkpoint(options: Options, tasks: list[Task], simulator: Simulator, device: str) -> list[Flight]:
    from xfly_policy.policy import Policy
    from xfly_training.engine.progress import progress_bars
    from xfly_training.evaluation import evaluate

    policy = Policy.load(options.chosen_checkpoint, device)
    require(
        policy.backbone.searches or options.kind != "sketch",
        f"the sketch world has no pixels, which {options.chosen_checkpoint} needs; it is for `open`",
    )
    journal = _journal(options, tasks, device)
    if journal.exists():
        print(f"Resuming from {journal}. Delete it to fly every task anew.", file=sys.stderr)
    with progress_bars() as show:
        flights = evaluate(
            policy,
            simulator,
            tasks,
            options.k,
            options.seed,
            options.success_radius,
            batch=None if options.sim == "embedded" else 4 * max(len(options.endpoints), 2),
            journal=journal,
            report=lambda done: show("flying", done, len(tasks), {}),
        )
    if failed := sum(flight.failed for flight in flights):
        print(
            f"{failed} flights failed and count against the score. Run again to fly only those.",
            file=sys.stderr,
        )
    else:
        journal.unlink(missing_ok=True)
    return flights


def _journal(options: Options, tasks: list[Task], device: str) -> Path:
    """Named after all that a flight depends on: the weights, the options, the tasks, the map and the code."""
    from xfly_policy.checkpoint import fingerprint, folder_of

    world = options.sim, options.scene, options.up, sorted(options.endpoints)
    flying = (
        fingerprint(folder_of(options.chosen_checkpoint)),
        options.k,
        options.success_radius,
        options.seed,
    )
    digest = hashlib.sha256(repr([world, flying, device]).encode())
    for task in tasks:  # as they were read, since a pipe cannot be read again
        outline = None if task.outline is None else task.outline.tolist()
        digest.update(repr([task.name, task.instruction, task.camera, task.absent, outline]).encode())
        digest.update(task.poses.tobytes())
    scene = open_world(options).files if options.kind == "site" else [options.scene or ""]
    code = sorted(file for package in PACKAGES for file in Path(str(files(package))).rglob("*.py"))
    for file in filter(Path.is_file, [*(Path(name).expanduser() for name in scene), *code]):
        digest.update(file.read_bytes())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "xfly" / f"eval-{digest.hexdigest()[:24]}.jsonl"


def _print(summary: dict[str, Any]) -> None:
    if summary["episodes"]:
        _print_scores(summary)
    if absent := summary.get("absent"):
        print(
            f"Told to fly to what is not there ({absent['episodes']} flights):",
            f"claimed arrival {absent['false_arrival']:.1f}%, gave up {absent['gave_up']:.1f}%",
            f"({absent['gave_up_soon']:.1f}% within {SOON:.0f} m), collided {absent['collision_rate']:.1f}%",
        )


def _print_scores(summary: dict[str, Any]) -> None:
    rows = (
        {**summary["per_scene"], "all": summary} if 1 < len(summary["per_scene"]) <= 16 else {"all": summary}
    )
    columns = {
        "sr": "SR %",
        "osr": "OSR %",
        "spl": "SPL %",
        "ne": "NE m",
        "sr_deployed": "deployed %",
        "collision_rate": "collided %",
    }
    width = max(map(len, rows))
    print(f"{'':{width}} episodes", *(f"{title:>10}" for title in columns.values()))
    for scene, row in rows.items():
        print(f"{scene:{width}} {row['episodes']:8}", *(f"{row[name]:10.2f}" for name in columns))
    print(
        "Outcomes:",
        ", ".join(f"{name.replace('_', ' ')} {share:.1f}%" for name, share in summary["outcomes"].items()),
    )
    print(f"As deployed: false arrival {summary['false_arrival']:.1f}%, gave up {summary['gave_up']:.1f}%")
