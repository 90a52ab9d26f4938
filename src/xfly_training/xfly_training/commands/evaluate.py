"""`xfly eval`"""

import hashlib
import math
import os
import sys
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from xfly_core.errors import require
from xfly_core.files import write_json
from xfly_core.geometry import CHUNK, SUCCESS_RADIUS
from xfly_core.options import World, parse
from xfly_core.task_files import read_tasks
from xfly_core.tasks import Task
from xfly_training.flights import Flight
from xfly_training.metrics import summarise

if TYPE_CHECKING:
    from xfly_sim_bridge.simulator import Simulator


@dataclass(frozen=True, kw_only=True)
class Options(World):
    """Score a policy: fly each task once, and average over where it would first have stopped."""

    checkpoint: Path | None = None
    """A checkpoint's folder. By default, the shipped one."""
    data: tuple[Path, ...] = ()
    """In place of --tasks: score controls and STOP on these training sets, with no simulator."""
    policy: Literal["checkpoint", "expert", "still", "straight"] = "checkpoint"
    """`still` stops where it starts; `straight` flies ahead for the one distance that scores best."""
    k: int = CHUNK
    """Controls flown between decisions, from 1 to 8."""
    radius: float = SUCCESS_RADIUS
    """Metres from the goal within which a flight succeeds."""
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
        require(0 < self.radius < math.inf, f"--radius must be above 0, not {self.radius}")
        require(not (self.json and self.json.is_dir()), f"--json {self.json} is a folder")
        if self.json and self.tasks:
            require(
                self.json.resolve() != self.tasks.resolve(), f"--json {self.json} would replace the tasks"
            )
        if self.report:
            require(self.report.suffix in (".html", ".htm"), f"--report {self.report} must end in .html")
            require(not self.report.is_dir(), f"--report {self.report} is a folder")
            require(not self.data, "--report shows flights, so it needs --tasks in place of --data")


def main(arguments: list[str]) -> int:
    options = parse(Options, "eval", arguments)
    if options.checkpoint == Path("shipped"):  # as `xfly fly` and `xfly train` name it
        options = replace(options, checkpoint=None)
    if options.data:
        return _score_data(options)
    require(options.tasks, "give --tasks FILE, which `xfly tasks` writes, or --data DIR")
    assert options.tasks
    tasks = read_tasks(options.tasks)
    flights = _flights(options, tasks)
    summary = summarise(tasks, flights[options.policy], options.radius)
    _print(summary)  # first, so that a file which cannot be written loses no result
    if options.json:
        write_json(options.json, summary)
    if options.report:
        _report(options, options.report, tasks, flights)
    return 0


def _report(options: Options, path: Path, tasks: list[Task], flights: dict[str, list[Flight]]) -> None:
    from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator
    from xfly_training.report import write_report

    assert options.tasks
    flew = options.policy != "still"
    city = EmbeddedSimulator(options.scene) if flew and options.sim == "embedded" else None
    place = " in the embedded city, whose scores are not OpenFly's" if city else f" on {options.sim}" * flew
    about = (
        f"{len(tasks)} routes of {options.tasks.name}{place}. Success is ending within {options.radius:g} m."
    )
    if options.policy == "checkpoint":
        name = options.checkpoint.resolve().name if options.checkpoint else "shipped"
        flights = {f"checkpoint {name}": flights.pop("checkpoint"), **flights}
        about += f" It decides every {options.k} controls, with seed {options.seed}."
    write_report(path, tasks, flights, options.radius, about, city)


def _score_data(options: Options) -> int:
    require(not options.tasks, "give --tasks or --data, not both")
    require(options.policy == "checkpoint", f"--data scores a checkpoint, not --policy {options.policy}")
    from xfly_policy.policy import Policy
    from xfly_training.data.recorded import Recordings
    from xfly_training.data.scoring import score_recordings, table
    from xfly_training.progress import progress_bars

    recordings = Recordings(options.data)
    policy = Policy.load(options.checkpoint, options.device)
    radius = None if options.radius == SUCCESS_RADIUS else options.radius
    with progress_bars() as show:
        summary = score_recordings(
            policy,
            recordings,
            options.k,
            options.seed,
            radius,
            lambda done: show("scoring", done, len(recordings), {}),
        )
    print(table(summary))
    if options.json:
        write_json(options.json, summary)
    return 0


def _flights(options: Options, tasks: list[Task]) -> dict[str, list[Flight]]:
    """The policy's flights, and after them the baselines' if there is to be a report."""
    from xfly_sim_bridge.worlds import open_simulator
    from xfly_training import baselines

    if options.policy == "still":
        return {"still": baselines.still(tasks)}
    device = "cpu"
    if options.policy == "checkpoint":
        from xfly_policy.devices import find_device

        device = str(find_device(options.device))
    with closing(open_simulator(options, device, {task.scene for task in tasks})) as simulator:
        pilots = {
            "checkpoint": lambda: _fly_checkpoint(options, tasks, simulator, device),
            "expert": lambda: baselines.expert(tasks, simulator),
            "straight": lambda: baselines.straight(tasks, simulator, options.radius),
            "still": lambda: baselines.still(tasks),
        }
        beside = ["expert", "straight", "still"] if options.report else []
        return {name: pilots[name]() for name in dict.fromkeys([options.policy, *beside])}


def _fly_checkpoint(options: Options, tasks: list[Task], simulator: "Simulator", device: str) -> list[Flight]:
    from xfly_policy import checkpoint
    from xfly_policy.policy import Policy
    from xfly_training.evaluation import evaluate
    from xfly_training.progress import progress_bars

    assert options.tasks
    policy = Policy.load(options.checkpoint, device)
    weights = checkpoint.fingerprint(options.checkpoint or checkpoint.SHIPPED)
    inputs = repr([weights, options.sim, options.scene, options.k, options.radius, options.seed, device])
    name = hashlib.sha256(inputs.encode() + options.tasks.read_bytes()).hexdigest()[:24]
    journal = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "xfly" / f"eval-{name}.jsonl"
    with progress_bars() as show:
        flights = evaluate(
            policy,
            simulator,
            tasks,
            options.k,
            options.seed,
            options.radius,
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


def _print(summary: dict[str, Any]) -> None:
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
