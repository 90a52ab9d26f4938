"""Frames of the tune sites, with what each cell truly shows: look-rounds from starts, and approaches."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from xfly_core.camera import Camera
from xfly_core.goals import outline_distance
from xfly_sim_bridge.mesh.cache import open_site
from xfly_sim_bridge.mesh.landmarks import Landmark, read_landmarks
from xfly_sim_bridge.mesh.simulator import MeshSimulator
from xfly_sim_bridge.mesh.tasks import site_tasks
from xfly_sim_bridge.simulator import Views
from xfly_training.landmarks.sightings import poses_along, truth_of

SITES = {
    "threecross": "public/terra_b3dms/tileset.json",
    "dayanta": "public/data/dayanta/tileset.json",
    "out3d": "Scene/Production_1.json",
}
# The landmarks files name few absent things, all in few words.
# None of the three sites has any of these.
MORE_ABSENT = (
    "lighthouse",
    "stadium",
    "castle",
    "white storage tanks",
    "roundabout",
    "glass skyscraper",
    "striped chimney",
    "orange building",
    "house with the green roof",
    "boats",
    "cemetery",
    "golden dome",
    "tall tower with the red and white stripes",
    "big church with the green copper dome",
    "small wooden cabin beside the river",
    "long brick viaduct",
    "round concrete water tank",
    "hotel with the rooftop swimming pool",
    "purple warehouse with the orange roof",
    "large white barn with the yellow roof",
)
APPROACH = (45.0, 20.0)  # metres from the outline
GRID = 28


@dataclass(frozen=True)
class Frame:
    site: str
    look_round: int  # the number of the start
    approaching: str  # the phrase flown to, or empty in a look-round
    pose: np.ndarray
    camera: Camera
    image: np.ndarray  # (448, 448, 3)
    sky: np.ndarray  # (28, 28): the share of each cell
    phrases: list[str]  # (P,) present, then absent
    distance: np.ndarray  # (P,) metres to the outline; inf if absent
    coverage: np.ndarray  # (P, 28, 28): the share of each cell
    near: np.ndarray  # (P, 28, 28) bool: the cell shows the thing, or what lies around it


def tune_frames(folder: Path, starts_per_landmark: int, seed: int) -> Iterator[Frame]:
    look_round = 0
    for name, root in SITES.items():
        site = open_site(folder / name / root)
        simulator = MeshSimulator(site)
        landmarks = read_landmarks(Path(__file__).parents[1] / "sites" / f"{name}.yaml", site)
        landmarks += [Landmark(phrase, None) for phrase in MORE_ABSENT]
        present = {each.instruction: each.phrase for each in landmarks if each.outline is not None}
        for task in site_tasks(site, landmarks, starts_per_landmark * len(present), seed, "train"):
            for pose, approaching in poses_along(task, APPROACH):
                views = Views.through(
                    [task.camera], [site.name], pose[None], np.array([look_round]), (448, 448)
                )
                drawn = simulator.render(views)
                yield Frame(
                    name,
                    look_round,
                    present[task.instruction] if approaching else "",
                    pose,
                    task.camera,
                    drawn.rgb[0],
                    *_truth(drawn.depth[0], pose, task.camera, landmarks),
                )
            look_round += 1


def _truth(depth: np.ndarray, pose: np.ndarray, camera: Camera, landmarks: list[Landmark]) -> tuple:
    present = np.array([landmark.outline is not None for landmark in landmarks])
    outlines = [landmark.outline for landmark in landmarks if landmark.outline is not None]
    distance = np.full(len(landmarks), np.inf)
    distance[present] = [outline_distance(outline, pose[None])[0] for outline in outlines]
    coverage = np.zeros((len(landmarks), GRID, GRID), np.float32)
    near = np.zeros(coverage.shape, bool)
    coverage[present], near[present] = truth_of(depth, pose, camera, outlines)
    sky = np.isinf(depth).reshape(GRID, -1, GRID, len(depth) // GRID).mean(axis=(1, 3), dtype=np.float32)
    return sky, [each.phrase for each in landmarks], distance, coverage, near
