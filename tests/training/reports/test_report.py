"""`xfly eval --report`"""

import base64
import html
import io
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from xfly_core.cli import main
from xfly_core.options import World
from xfly_core.task_files import write_tasks
from xfly_sim_bridge.embedded.splits import make_tasks
from xfly_training.reports.failures import Rerun, fly_command
from xfly_training.reports.page import interval, write_report
from xfly_training.rollout import baselines
from xfly_training.rollout.flight import Flight

TASKS = make_tasks("val", 3, 0, "city_grid_1")


def rows(page, section):
    """Each row's name, and the numbers shown in it."""
    table = page.split(f"<h2>{section}</h2>")[1].split("</table>")[0]
    return {
        name: [float(number) for number in re.findall(r"\d+\.\d", re.sub("<[^>]*>", " ", cells))]
        for name, cells in re.findall(r"<tr><th>([^<]+)</th>(.*?)</tr>", table)
    }


def test_intervals():
    assert interval(np.arange(100) < 90, rate=True) == pytest.approx((90, 82.56, 94.48), abs=0.01)
    assert interval(np.zeros(10), rate=True) == pytest.approx((0, 0, 27.75), abs=0.01)
    assert interval(np.array([9.0, 11.0]), rate=False) == pytest.approx((10, 8.04, 11.96))


def test_the_page_stands_alone_and_agrees_with_the_json(tmp_path):
    write_tasks(
        tmp_path / "tasks.json", [replace(task, instruction="<b>Fly</b> & stop, café") for task in TASKS]
    )
    files = "--tasks", tmp_path / "tasks.json", "--json", tmp_path / "r.json", "--report", tmp_path / "r.html"
    assert main(["eval", "--policy", "straight", *map(str, files)]) == 0
    page, summary = (tmp_path / "r.html").read_text("utf-8"), json.loads((tmp_path / "r.json").read_text())
    metrics, outcomes = rows(page, "Metrics"), rows(page, "Outcomes")
    assert list(metrics) == list(outcomes) == ["straight", "expert", "still"]
    assert metrics["straight"][:12:3] == [round(summary[name], 1) for name in ("sr", "osr", "spl", "ne")]
    assert metrics["expert"][:3] == [100, 43.8, 100] and outcomes["still"] == [0, 0, 100, 0, 0, 0]
    assert "&lt;b&gt;Fly&lt;/b&gt; &amp; stop, café" in page and "not OpenFly" in page
    links = re.findall(r'(?:href|src)="([^"]*)"', page)
    failures = 3 - round(summary["sr_deployed"] * 3 / 100)
    assert page.count("<figure>") == failures > 0 and page.count("m flown") == failures
    assert len(links) == 5 * failures and all(link.startswith("data:image/jpeg;base64,") for link in links)
    assert np.std(Image.open(io.BytesIO(base64.b64decode(links[0].partition(",")[2])))) > 10


def test_only_failures_are_shown_and_the_worst_comes_first_even_if_it_never_began(tmp_path):
    arrived = Flight(TASKS[0].poses, np.array([len(TASKS[0].poses) - 1]), np.array([1.0]))
    crashed = Flight(TASKS[1].poses[:-1], np.array([0]), np.array([0.0]), collided=True)
    broken = Flight(TASKS[2].poses[:1], np.arange(0), np.array([]), failed=True)
    write_report(
        tmp_path / "r.html",
        TASKS,
        {"mine": [arrived, crashed, broken], "still": baselines.still(TASKS)},
        20,
        "",
        None,
        Rerun(command=fly_command(World(tasks=Path("my tasks.json")), Path("shipped"), 4)),
    )
    page = (tmp_path / "r.html").read_text("utf-8")
    assert re.findall(r"<small>(city[^<]*)</small>", page) == [TASKS[2].name, TASKS[1].name]
    assert "xfly fly --checkpoint shipped --k 4 --tasks 'my tasks.json' --index 2" in html.unescape(page)
    assert TASKS[1].legs[-1].landmark in page
    assert "1 of the flights broke off" in page


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--tasks", "t.json", "--report", "t.json"], "must end in .html"),
        (["--data", "d", "--report", "r.html"], "needs --tasks"),
    ],
)
def test_a_report_that_cannot_be_made_is_refused_before_flying(capsys, options, cause):
    assert main(["eval", *options]) == 2
    assert cause in capsys.readouterr().err
