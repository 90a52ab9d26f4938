"""The embedded city's tasks: its four splits, the benchmark, and the instructions offered to a newcomer."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from itertools import count as count_from
from typing import get_args

import numpy as np

from xfly_core.errors import require
from xfly_core.geometry import distance
from xfly_core.tasks import Leg, Split, Task
from xfly_sim_bridge.embedded.city.cities import load_scene
from xfly_sim_bridge.embedded.city.scene import Scene
from xfly_sim_bridge.tasks.draws import derive, derive_each
from xfly_sim_bridge.tasks.language.instructions import Phrasing, instructions_for, plain_phrase
from xfly_sim_bridge.tasks.planning import routes
from xfly_sim_bridge.tasks.planning.horizon import skyline_of
from xfly_sim_bridge.tasks.planning.landmarks import ROOF
from xfly_sim_bridge.tasks.planning.legs import CLIMBS, TURNS, Airspace
from xfly_sim_bridge.tasks.requests import require_request


def _cities(plans: Sequence[str], seeds: range) -> tuple[str, ...]:
    return tuple(f"city_{plan}_{seed}" for seed in seeds for plan in plans)


_KNOWN_PLANS = ("grid", "skewed", "warped")
CITIES: dict[Split, tuple[str, ...]] = {
    "train": _cities(_KNOWN_PLANS, range(16)),
    "val": _cities(_KNOWN_PLANS, range(100, 103)),
    "seen": _cities(_KNOWN_PLANS, range(16)),
    "unseen": _cities(["radial"], range(200, 208)),
}
_SQUARES = {"train": routes.TRAINING_SQUARES, "seen": routes.KEPT_SQUARES}

BENCHMARK_ROUTES = 1000
PAIR_GAP = 42.0  # metres between a pair's goals, so that no point is within the success radius of both

_LEG_SHARES = np.array([0.22, 0.37, 0.26, 0.15])
_ONE_LEG, _ONE_OR_TWO_LEGS = np.array([1.0]), np.array([0.6, 0.4])
_ROUTE, _WORDS, _PAIRS = range(3)  # branches of a key
_BATCH = 2048
_DRAFTS = 256  # routes tried for suggestions
_DEFAULT_ROUTE = 2223  # in `val` at seed 0
_DEFAULT_INSTRUCTION = (
    "Fly to the pink building with a dome, then turn left and stop at the green tower with a water tank."
)


def make_tasks(
    split: Split, count: int, seed: int, scene: str | None = None, phrasing: Phrasing = "train"
) -> list[Task]:
    """Tasks that take the split's cities in turn, or all lie in `scene`: a city's name or a map file.

    A longer request begins with the same tasks, and either phrasing has the same routes.
    """
    key, cities = _source(split, count, seed, scene)
    require(phrasing in get_args(Phrasing), f"phrasing must be train or held_out, not {phrasing!r}")
    batches = []
    for first, city in enumerate(cities[:count]):
        numbers = np.arange(first, count, len(cities))
        batches += [
            (_airspace(city), batch) for batch in np.split(numbers, range(_BATCH, len(numbers), _BATCH))
        ]

    def make(batch: tuple[tuple[Scene, Airspace], np.ndarray]) -> list[Task]:
        return _numbered_tasks(*batch[0], split, seed, key, batch[1], phrasing)

    tasks = np.empty(count, object)
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        for (_, numbers), made in zip(batches, threads.map(make, batches), strict=True):
            tasks[numbers] = np.fromiter(made, object)
    return tasks.tolist()


def benchmark(split: Split) -> list[Task]:
    """The fixed routes on which results are reported."""
    require(split in ("seen", "unseen"), f"the benchmark's splits are seen and unseen, not {split!r}")
    return make_tasks(split, BENCHMARK_ROUTES, seed=0)


def default_task() -> Task:
    """The task flown when none is given. Its city is never trained on."""
    key, cities = _source("val", 1, 0, None)
    city = cities[_DEFAULT_ROUTE % len(cities)]
    (task,) = _numbered_tasks(*_airspace(city), "val", 0, key, np.array([_DEFAULT_ROUTE]), "train")
    return replace(task, instruction=_DEFAULT_INSTRUCTION)


def landmark_pairs(split: Split, count: int, seed: int) -> list[tuple[Task, Task]]:
    """One-leg tasks from one start, worded alike but for the landmark, whose goals lie far apart."""
    key, cities = _source(split, count, seed, None)
    pairs = []
    for number in range(count):
        scene, airspace = _airspace(cities[number % len(cities)])
        own = derive(derive(key, number), _PAIRS)
        starts, legs = _plan_pair(airspace, derive(own, _ROUTE), _SQUARES.get(split, routes.ANY_SQUARE))
        texts = instructions_for(scene, legs, np.full(2, derive(own, _WORDS)))
        names = [f"{scene.name}/{split}-{seed}-pair-{number}{member}" for member in "ab"]
        first, second = _assemble(scene, names, texts, starts, legs)
        pairs.append((first, second))
    return pairs


def suggestions(scene_name: str, pose: np.ndarray, count: int) -> list[str]:
    """Instructions that make sense from an (x, y, z, yaw) pose, each to another building.

    Those whose first landmark is in view come first. There are fewer where little can be seen or reached.
    """
    require(np.shape(pose) == (4,) and np.isfinite(pose).all(), f"a pose is x, y, z and yaw, not {pose}")
    scene, airspace = _airspace(scene_name)
    keys = derive_each(_ROUTE, np.arange(_DRAFTS))
    starts = np.tile(np.asarray(pose, float), (_DRAFTS, 1))
    legs = routes.plan(airspace, keys, starts, routes.ANY_SQUARE, _ONE_OR_TWO_LEGS)
    found = legs["run"][:, 0] > 0
    keys, legs = keys[found], legs[found]
    texts = instructions_for(scene, legs, derive_each(_WORDS, keys), neat=True)
    out_of_view = np.abs(legs["bearing"][:, 0]) > np.radians(40)
    shortest: dict[int, str] = {}  # by the last landmark
    for row in np.lexsort(([len(text) for text in texts], out_of_view)):
        shortest.setdefault(legs["building"][row, legs["run"][row] > 0][-1], texts[row])
    return list(shortest.values())[:count]


def _source(split: Split, count: int, seed: int, scene: str | None) -> tuple[int, tuple[str, ...]]:
    """The key and the cities of a request."""
    require_request(split, count, seed)
    return derive(derive(seed, 0), list(CITIES).index(split)), CITIES[split] if scene is None else (scene,)


@lru_cache(maxsize=256)
def _airspace(scene_name: str) -> tuple[Scene, Airspace]:
    scene = load_scene(scene_name)
    (east, north), (low, high) = map(float, scene.extent), map(float, scene.altitude)
    return scene, Airspace(skyline_of(scene), scene.geometry, (east, north), (low, high))


def _numbered_tasks(
    scene: Scene,
    airspace: Airspace,
    split: Split,
    seed: int,
    key: int,
    numbers: np.ndarray,
    phrasing: Phrasing,
) -> list[Task]:
    starts = np.full((len(numbers), 4), np.nan)
    squares = _SQUARES.get(split, routes.ANY_SQUARE)
    legs = routes.plan(airspace, derive_each(derive(key, -1), numbers), starts, squares, _LEG_SHARES)
    require(
        legs["run"][:, 0].all(),
        f"{scene.name} has too few buildings that stand clear and can be told apart: no route was found",
    )
    texts = instructions_for(scene, legs, derive_each(derive(key, -2), numbers), phrasing)
    names = [f"{scene.name}/{split}-{seed}-{number}" for number in numbers.tolist()]
    return _assemble(scene, names, texts, starts, legs)


def _plan_pair(airspace: Airspace, key: int, squares: int) -> tuple[np.ndarray, np.ndarray]:
    """The starts and legs of two routes with one start, turn and climb."""
    for attempt in count_from():
        keys = derive_each(derive(key, attempt), np.arange(12))
        starts = np.full((len(keys), 4), np.nan)
        routes.plan(airspace, keys[:1], starts[:1], squares, _ONE_LEG)
        starts[1:] = starts[0]
        legs = routes.plan(airspace, keys, starts, squares, _ONE_LEG)
        poses, first = routes.poses_of(starts, legs)
        goals, leg = poses[first[1:] - 1], legs[:, 0]
        alike = (leg["turn"] == leg["turn"][:, None]) & (leg["climb"] == leg["climb"][:, None])
        apart = (distance(goals, goals[:, None]) > PAIR_GAP) & (leg["building"] != leg["building"][:, None])
        found = np.argwhere(alike & apart & (leg["run"] * leg["run"][:, None] > 0))
        if len(found):
            break
    return starts[found[0]], legs[found[0]]


def _assemble(
    scene: Scene, names: list[str], texts: list[str], starts: np.ndarray, legs: np.ndarray
) -> list[Task]:
    poses, first = routes.poses_of(starts, legs)
    flown = legs[legs["run"] > 0]
    building = flown["building"]
    looks = scene.size, scene.colour, scene.facade
    roof = scene.roof[building] * (flown["evident"] & ROOF > 0)
    landmarks = map(plain_phrase, *(look[building].tolist() for look in looks), roof.tolist())
    turns, climbs = [TURNS[i] for i in flown["turn"].tolist()], [CLIMBS[i] for i in flown["climb"].tolist()]
    all_legs = tuple(map(Leg, turns, climbs, landmarks, building.tolist()))
    first_leg = [0, *(legs["run"] > 0).sum(axis=1).cumsum().tolist()]
    first_pose = first.tolist()
    return [
        Task(name, text, poses[first_pose[i] : first_pose[i + 1]], all_legs[first_leg[i] : first_leg[i + 1]])
        for i, (name, text) in enumerate(zip(names, texts, strict=True))
    ]
