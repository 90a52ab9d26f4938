"""Fine-tunes `shipped` on recorded flights in a site, and flies other starts there before and after.

    python benchmarks/fine_tuning.py SITE LANDMARKS FOLDER [FLIGHTS ...]

The expert's flights are filmed, one frame a control, and reach training as a pilot's would: as videos with
their logs, through `xfly import`. What FOLDER already holds is not made again.
"""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np

from xfly_core.task_files import write_tasks
from xfly_core.tasks import Split, Task
from xfly_sim_bridge.mesh.cache import open_site
from xfly_sim_bridge.mesh.landmarks import read_landmarks
from xfly_sim_bridge.mesh.simulator import MeshSimulator
from xfly_sim_bridge.mesh.tasks import site_tasks
from xfly_sim_bridge.simulator import Views

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from training.data.logs import write_video

PITCH = -30  # degrees; a vehicle has one camera, so the site's level tasks are left out
HELD_OUT = 60  # starts
RATE, SIZE = 3, (224, 224)  # of the videos: frames a second, and pixels


def xfly(*words: object) -> None:
    print("$ xfly", words[0], flush=True)
    subprocess.run([sys.executable, "-m", "xfly_core", *map(str, words)], check=True)


def film(simulator: MeshSimulator, task: Task, light: int, video: Path) -> None:
    count = len(task.poses)
    views = Views.through(
        [task.camera] * count, [task.scene] * count, task.poses, np.full(count, light), SIZE
    )
    write_video(video, simulator.render(views).rgb, RATE)
    log = np.column_stack([np.arange(count) / RATE, task.poses])
    np.savetxt(video.with_suffix(".csv"), log, delimiter=",", header="t,x,y,z,yaw (rad)", comments="")


def record(simulator: MeshSimulator, tasks: list[Task], videos: Path, out: Path) -> None:
    videos.mkdir(exist_ok=True)
    files = [videos / f"{number}.mp4" for number in range(len(tasks))]
    table = out.with_suffix(".csv")
    with table.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["video", "start", "end", "instruction"])
        for light, (task, video) in enumerate(zip(tasks, files, strict=True)):
            if not video.with_suffix(".csv").exists():
                film(simulator, task, light, video)
            rows.writerow([video.name, 0, len(task.poses) / RATE, task.instruction])
    xfly("import", *files, "--table", table, "--camera-fov", 90, "--camera-pitch", PITCH, "--out", out)


def main(scene: str, landmarks: str, folder: Path, counts: list[int]) -> None:
    site = open_site(scene)

    def tasks(split: Split, count: int, seed: int) -> list[Task]:
        both = site_tasks(site, read_landmarks(landmarks, site), 2 * count + 2, seed, split)
        return [task for task in both if task.camera.pitch == PITCH][:count]

    def score(checkpoint: Path | str, flights: Path) -> Path:
        if not flights.exists():
            xfly("eval", "--scene", scene, "--tasks", test, "--checkpoint", checkpoint, "--flights", flights)
        return flights

    test = folder / "test.json"
    write_tasks(test, tasks("unseen", HELD_OUT, 0))
    before = score("shipped", folder / "before.jsonl")
    for count in counts:
        data, run = folder / f"data-{count}", folder / f"run-{count}"
        if not data.exists():
            record(MeshSimulator(site), tasks("train", count, 0), folder / "videos", data)
        xfly("train", "bc", "--init", "shipped", "--data", data, "--out", run)
        xfly("compare", before, score(run, folder / f"after-{count}.jsonl"))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), [*map(int, sys.argv[4:])] or [20, 50])
