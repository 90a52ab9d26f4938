"""Progress bars for training and evaluation."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeRemainingColumn

SHOWN_METRICS = ("loss", "reward", "sr")


@contextmanager
def progress_bars(shown: bool = True) -> Iterator[Callable[[str, int, int, dict[str, float]], None]]:
    """Yields a function that takes a bar's name, its step and steps, and the latest metrics."""
    columns = (
        "{task.description}",
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        "{task.fields[metrics]}",
    )
    progress = Progress(*columns, console=Console(stderr=True), disable=not shown)
    bars: dict[str, TaskID] = {}

    def show(name: str, step: int, steps: int, metrics: dict[str, float]) -> None:
        if name not in bars:
            progress.start()
            bars[name] = progress.add_task(name, metrics="")
        text = "  ".join(f"{key} {metrics[key]:.3g}" for key in SHOWN_METRICS if key in metrics)
        progress.update(bars[name], completed=step, total=steps, metrics=text)

    try:
        yield show
    finally:
        if bars:
            progress.stop()
