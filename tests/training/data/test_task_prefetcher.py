from contextlib import closing

from xfly_core.options import World
from xfly_training.data import task_prefetcher
from xfly_training.data.task_prefetcher import TaskPrefetcher


def test_tasks_made_ahead_are_those_made_on_the_spot_whatever_is_asked_next(monkeypatch):
    monkeypatch.setattr(task_prefetcher, "WORTH_A_PROCESS", 3)
    with closing(TaskPrefetcher(World(scene="sketch"))) as prefetcher:
        asked = [(3, [7, 0]), (3, [7, 1]), (4, [7, 2]), (4, [8, 3]), (4, [8, 4])]
        ahead = [[task.name for task in prefetcher.tasks(*order, again=True)] for order in asked]
        on_the_spot = [[task.name for task in prefetcher.tasks(*order, again=False)] for order in asked]
    assert ahead == on_the_spot
    assert len({name for names in ahead for name in names}) == 18
