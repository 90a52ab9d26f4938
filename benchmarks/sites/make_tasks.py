"""Writes the site benchmark's task files again: `python benchmarks/sites/make_tasks.py FOLDER`.

FOLDER holds a checkout of each site's repository, named as below. The files in tasks/ are the benchmark, and
were fixed before anything was tuned; this records how they were made, and checks them against their rules.
"""

import sys
from pathlib import Path

from xfly_core.goals import goal_distance
from xfly_core.task_files import write_tasks
from xfly_sim_bridge.mesh.cache import open_site
from xfly_sim_bridge.mesh.landmarks import read_landmarks
from xfly_sim_bridge.mesh.tasks import DISTANCES, absent_tasks, site_tasks

HERE = Path(__file__).parent
# Each site's root file, its split, and how many tasks name what is there and what is not.
SITES = {
    "threecross": ("public/terra_b3dms/tileset.json", "val", 30, 6),
    "dayanta": ("public/data/dayanta/tileset.json", "val", 18, 6),
    "out3d": ("Scene/Production_1.json", "val", 12, 6),
    "lamajor": ("tileset.json", "unseen", 30, 9),
    "machangara": ("data/tileset.json", "unseen", 30, 9),
}

if __name__ == "__main__":
    for name, (root, split, count, absent_count) in SITES.items():
        site = open_site(Path(sys.argv[1], name, root))
        landmarks = read_landmarks(HERE / f"{name}.yaml", site)
        tasks = site_tasks(site, landmarks, count, 0, split)
        assert all(DISTANCES[0] - 0.01 <= goal_distance(task, task.start) <= DISTANCES[1] for task in tasks)
        write_tasks(HERE / "tasks" / f"{name}.json", tasks)
        write_tasks(
            HERE / "tasks" / f"{name}-absent.json", absent_tasks(site, landmarks, absent_count, 0, split)
        )
