"""`xfly eval`"""

import math
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from xfly_core.errors import require
from xfly_core.files import require_apart, write_json
from xfly_core.geometry import CHUNK, SUCCESS_RADIUS
from xfly_core.options import World, parse
from xfly_core.task_files import read_tasks
from xfly_core.tasks import Task
from xfly_policy.mission.own_policy import load_own_policy, names_a_class
from xfly_policy.mission.settings import NAME_A_CHECKPOINT
from xfly_sim_bridge.simulator import Simulator
from xfly_sim_bridge.worlds import open_simulator, open_world
from xfly_training.metrics import SOON, summarise
from xfly_training.reports.records import read_trajectories, write_records
from xfly_training.rollout.flight import Flight, route_seeds
from xfly_training.rollout.journal import journal_path

BUILT_IN = ("checkpoint", "expert", "still", "straight")


@dataclass(frozen=True, kw_only=True)
class EvalOptions(World):
    """Score a policy: fly each task once, and average over where it would first have stopped."""

    checkpoint: Path | None = None
    """A checkpoint's folder, `shipped` (the default in a city) or `open` (the default in a site)."""
    data: tuple[Path, ...] = ()
    """In place of --tasks: score controls and STOP on these training sets, with no simulator."""
    policy: str = "checkpoint"
    """Or a baseline (`expert`, `still`, `straight`), or your own class as package.module:Name."""
    trajectories: Path | None = None
    """In place of a policy: score the paths in this file, which is like one that --flights writes."""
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
    flights: Path | None = None
    """Write each flight here, with its path and ending, as JSON Lines."""
    report: Path | None = None
    """Write an HTML page here: the metrics beside the baselines', outcomes, and maps of the worst flights."""

    def __post_init__(self) -> None:
        require(1 <= self.k <= CHUNK, f"--k must be from 1 to {CHUNK}, not {self.k}")
        require(0 < self.success_radius < math.inf, f"--radius must be above 0, not {self.radius}")
        known = self.policy in BUILT_IN or names_a_class(self.policy)
        require(known, f"--policy must be {', '.join(BUILT_IN)} or package.module:Name, not {self.policy!r}")
        alone = self.policy == "checkpoint" and not self.checkpoint and not self.data
        require(
            alone or not self.trajectories,
            "--trajectories takes the place of --policy, --checkpoint and --data",
        )
        require(not (self.flights and self.data), "--flights needs --tasks in place of --data")
        for name, output in ("json", self.json), ("flights", self.flights):
            require(not (output and output.is_dir()), f"--{name} {output} is a folder")
        if self.subject == "checkpoint" and self.sim in ("airsim", "unrealcv"):
            require(self.checkpoint, NAME_A_CHECKPOINT)
        if self.report:
            require(self.report.suffix in (".html", ".htm"), f"--report {self.report} must end in .html")
            require(not self.report.is_dir(), f"--report {self.report} is a folder")
            require(not self.data, "--report shows flights, so it needs --tasks in place of --data")

    @property
    def subject(self) -> str:
        """What is scored."""
        return "trajectories" if self.trajectories else self.policy

    @property
    def success_radius(self) -> float:
        return SUCCESS_RADIUS if self.radius is None else self.radius

    @property
    def chosen_checkpoint(self) -> Path:
        return self.checkpoint or Path(self.default_checkpoint or "shipped")


def main(arguments: list[str]) -> int:
    options = parse(EvalOptions, "eval", arguments)
    _protect_inputs(options)
    if options.data:
        return _score_data(options)
    require(options.tasks, "give --tasks FILE, which `xfly tasks` writes, or --data DIR")
    assert options.tasks
    tasks = read_tasks(options.tasks)
    flights = _flights(options, tasks)
    summary = summarise(tasks, flights[options.subject], options.success_radius)
    _print(summary)  # first, so that a file which cannot be written loses no result
    if options.json:
        write_json(options.json, summary)
    if options.flights:
        write_records(options.flights, tasks, flights[options.subject], options.success_radius)
    if options.report:
        _report(options, options.report, tasks, flights)
    return 0


def _protect_inputs(options: EvalOptions) -> None:
    outputs = options.json, options.flights, options.report
    require_apart(*outputs, trajectories=options.trajectories)
    require_apart(*outputs, tasks=options.tasks, data=options.data, landmarks=options.landmarks)
    require_apart(*outputs, scene=open_world(options).files if options.kind == "site" else options.scene)
    if options.checkpoint or options.subject == "checkpoint":
        from xfly_policy.checkpoint import files_of, folder_of

        require_apart(*outputs, checkpoint=files_of(folder_of(options.chosen_checkpoint)))


def _report(options: EvalOptions, path: Path, tasks: list[Task], flights: dict[str, list[Flight]]) -> None:
    from xfly_training.reports.failures import Rerun, fly_command
    from xfly_training.reports.page import write_report

    assert options.tasks
    world = open_world(options) if _needs_simulator(options, tasks) else None
    place = f" {world.place}" if world else ""
    radius = options.success_radius
    about = f"{len(tasks)} routes of {options.tasks.name}{place}. Success is ending within {radius:g} m."
    if options.subject == "checkpoint":
        name = options.chosen_checkpoint.resolve().name
        flights = {f"checkpoint {name}": flights.pop("checkpoint"), **flights}
        about += f" It decides every {options.k} controls, with seed {options.seed}."
    can_fly_again = options.subject == "checkpoint" and world and world.has_pixels
    command = fly_command(options, options.chosen_checkpoint, options.k) if can_fly_again else ()
    write_report(path, tasks, flights, radius, about, world, Rerun(options.seed, command))


def _score_data(options: EvalOptions) -> int:
    require(not options.tasks, "give --tasks or --data, not both")
    require(options.policy == "checkpoint", f"--data scores a checkpoint, not --policy {options.policy}")
    from xfly_policy.base_policy import load_policy
    from xfly_training.data.recorded import Recordings
    from xfly_training.data.scoring import score_recordings, table
    from xfly_training.engine.progress import progress_bars

    recordings = Recordings(options.data)
    policy = load_policy(options.chosen_checkpoint, options.device)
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


def _flights(options: EvalOptions, tasks: list[Task]) -> dict[str, list[Flight]]:
    """The policy's flights, and after them the baselines' if there is to be a report."""
    from xfly_training.rollout import baselines

    if options.policy == "still":
        return {"still": baselines.still(tasks)}
    device, simulator = "cpu", cast(Simulator, baselines.OpenAir())
    if options.subject == "checkpoint" and not _is_exported(options):  # an export takes frames on the host
        from xfly_policy.runtime.devices import find_device

        device = str(find_device(options.device))
    if _needs_simulator(options, tasks):
        simulator = open_simulator(options, device, {task.scene for task in tasks})

    def fly(name: str) -> list[Flight]:
        match name:
            case "checkpoint":
                return _fly_checkpoint(options, tasks, simulator, device)
            case "trajectories":
                return baselines.checked(
                    tasks, read_trajectories(cast(Path, options.trajectories), tasks), simulator
                )
            case "expert":
                return baselines.expert(tasks, simulator)
            case "straight":
                return baselines.straight(tasks, simulator, options.success_radius)
            case "still":
                return baselines.still(tasks)
        return _fly_own_policy(options, tasks, simulator)

    beside = ["expert", "straight", "still"] if options.report else []
    with closing(simulator):
        return {name: fly(name) for name in dict.fromkeys([options.subject, *beside])}


def _is_exported(options: EvalOptions) -> bool:
    from xfly_policy.checkpoint import folder_of, is_exported

    return is_exported(folder_of(options.chosen_checkpoint))


def _needs_simulator(options: EvalOptions, tasks: list[Task]) -> bool:
    """For frames, or for collisions, which OpenFly's scenes do not check."""
    if options.subject == "checkpoint" or names_a_class(options.subject):
        return True
    return options.subject != "still" and not all(task.scene.startswith("env_") for task in tasks)


def _fly_own_policy(options: EvalOptions, tasks: list[Task], simulator: Simulator) -> list[Flight]:
    from xfly_training.engine.progress import progress_bars
    from xfly_training.rollout.deciders import fly_decider

    decider, flights = load_own_policy(options.policy), []
    with progress_bars() as show:
        for task, light in zip(tasks, route_seeds(tasks, options.seed), strict=True):
            flights.append(fly_decider(decider, simulator, task, options.k, light))
            show("flying", len(flights), len(tasks), {})
    return flights


def _fly_checkpoint(
    options: EvalOptions, tasks: list[Task], simulator: Simulator, device: str
) -> list[Flight]:
    from xfly_policy.base_policy import load_policy
    from xfly_training.engine.progress import progress_bars
    from xfly_training.evaluation import evaluate

    policy = load_policy(options.chosen_checkpoint, options.device)
    require(
        policy.searches or options.kind != "sketch",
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


def _journal(options: EvalOptions, tasks: list[Task], device: str) -> Path:
    from xfly_policy.checkpoint import fingerprint, folder_of

    weights = fingerprint(folder_of(options.chosen_checkpoint))
    world = options.sim, options.scene, options.up, sorted(options.endpoints)
    flying = options.k, options.success_radius, options.seed, device
    scene_files = open_world(options).files if options.kind == "site" else [options.scene or ""]
    return journal_path((weights, world, flying), tasks, scene_files)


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
