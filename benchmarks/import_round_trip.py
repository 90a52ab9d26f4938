"""`xfly collect`, then `xfly import`: how far the imported controls are from the expert's own."""

import os
import tempfile
from pathlib import Path

import numpy as np

from xfly_core.cli import main
from xfly_core.geometry import controls_between
from xfly_core.task_files import read_tasks
from xfly_training.data.scoring import control_errors
from xfly_training.data.training_set import TrainingSet

if __name__ == "__main__":
    os.environ.setdefault("ROS_DOMAIN_ID", "77")
    with tempfile.TemporaryDirectory() as scratch:
        tasks, bag, out = (str(Path(scratch, name)) for name in ("tasks.json", "bag", "set"))
        main(["tasks", "--split", "val", "--count", "6", "--seed", "0", "--out", tasks])
        main(["collect", "--tasks", tasks, "--out", bag, "--camera-height", "64"])
        main(["import", bag, "--out", out])
        flights = TrainingSet(out)
        imported = np.vstack([controls_between(flights.episode(i).task.poses) for i in range(len(flights))])
        expert = np.vstack([controls_between(task.poses) for task in read_tasks(tasks)])
    print(f"{len(imported)} controls imported of {len(expert)}")
    metres, degrees, _ = control_errors(imported[:, None], expert[:, None]).T
    for name, errors in (("metres", metres), ("degrees", degrees)):
        print(f"error of a control, {name}: mean {errors.mean():.3f}, largest {errors.max():.2f}")
