"""A user's own site in the table of worlds."""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import require
from xfly_core.goals import outline_distance
from xfly_core.maps import Map, MapFrame
from xfly_core.options import World
from xfly_core.tasks import Split, Task
from xfly_sim_bridge.mesh.cache import open_site
from xfly_sim_bridge.mesh.landmarks import Landmark, named_in, read_landmarks
from xfly_sim_bridge.mesh.readers.parts import stamp_of
from xfly_sim_bridge.mesh.simulator import MeshSimulator
from xfly_sim_bridge.mesh.site import Site
from xfly_sim_bridge.mesh.starts import in_frame, overlook
from xfly_sim_bridge.mesh.tasks import absent_tasks, site_tasks
from xfly_sim_bridge.mesh.top_view import top_view
from xfly_sim_bridge.world import WorldSource

_ABSENT_EVERY = 5


class OwnSite(WorldSource):
    place = "in a reconstruction of a site, and not flights of a real drone"
    has_pixels = True

    def __init__(self, options: World) -> None:
        super().__init__(options)
        self.site = open_site(str(options.scene), options.up)
        file = options.landmarks and options.landmarks.expanduser()
        self.landmarks = _landmarks(file, self.site, tuple(stamp_of(file))) if file else []

    def simulator(self, device: str = "cpu", scenes: Iterable[str] = ()) -> MeshSimulator:
        simulator = MeshSimulator(self.site, device)
        simulator.require_shown(scenes)
        return simulator

    def tasks(self, split: Split, count: int, seed: int, absent: bool = False) -> list[Task]:
        require(
            self.landmarks, "tasks in a site need --landmarks; `xfly site` draws the view to write them from"
        )
        return (absent_tasks if absent else site_tasks)(self.site, self.landmarks, count, seed, split)

    def training_tasks(self, split: Split, count: int, seed: int) -> list[Task]:
        """Every fifth names something absent, if the landmarks file lists any."""
        tasks = self.tasks(split, count, seed)
        if count >= _ABSENT_EVERY and any(landmark.outline is None for landmark in self.landmarks):
            absent = self.tasks(split, count // _ABSENT_EVERY, seed, absent=True)
            tasks[_ABSENT_EVERY - 1 :: _ABSENT_EVERY] = absent
        return tasks

    def first_task(self, instruction: str) -> Task:
        """Near the landmark that the instruction names last, or near the file's first if there is none."""
        present = [landmark for landmark in self.landmarks if landmark.outline is not None]
        named = named_in(instruction, self.landmarks)[-1:] if instruction else present[:1]
        if named and named[0] in present:
            return site_tasks(self.site, named, 1, 0, "val")[0]
        return Task(f"{self.site.name}/overlook", "", overlook(self.site)[None], absent=bool(named))

    def suggestions(self, task: Task, count: int) -> list[str]:
        """The nearest landmarks, those in the frame first."""

        def effort(landmark: Landmark) -> tuple[bool, float]:
            assert landmark.outline is not None
            corners = np.column_stack([landmark.outline, np.full(len(landmark.outline), task.start[2])])
            ahead = in_frame(task.start[None], Camera(fov=task.camera.fov), corners).any()
            return not ahead, outline_distance(landmark.outline, task.start[None])[0]

        present = [landmark for landmark in self.landmarks if landmark.outline is not None]
        return [landmark.instruction for landmark in sorted(present, key=effort)[:count]]

    def top_view(self, scene: str, positions: np.ndarray, size: int, margin: float) -> Map:
        frame = MapFrame.around(positions, size, margin)
        return Map(**vars(frame), rgb=top_view(self.site, frame))

    @property
    def cautions(self) -> list[str]:
        return self.site.cautions

    @property
    def files(self) -> Sequence[str]:
        return [*super().files, *self.site.files]


@functools.lru_cache(maxsize=8)
def _landmarks(file: Path, site: Site, _stamp: tuple[int, ...]) -> list[Landmark]:
    """The same objects each time, so that what is worked out about each landmark is kept."""
    return read_landmarks(file, site)
