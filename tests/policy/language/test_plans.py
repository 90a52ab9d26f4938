"""Instructions with known plans."""

import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from xfly_core.errors import InputError
from xfly_policy.checkpoint import folder_of
from xfly_policy.commands import plan as command
from xfly_policy.language import lexicon
from xfly_policy.language.phrases import expand
from xfly_policy.language.planner import landmark_of, plan
from xfly_policy.language.plans import Hold, Move, Return, Turn, Visit
from xfly_policy.language.stopping import means_stop
from xfly_policy.steps.vocabulary import Vocabulary
from xfly_sim_bridge.embedded.splits import make_tasks

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"
LEFT, BARN = Turn(90, rough=True), Visit("go_to", "barn")
PLANS = {
    "fly forward 10 m": [Move(10)],
    "back up two and a half metres": [Move(-2.5)],
    "Could you go up about twenty-five feet?": [Move(up=7.62)],
    "scoot left half a metre": [Move(left=0.5)],
    "move a hundred and twenty feet back": [Move(-36.576)],
    "up 5 left 3": [Move(up=5), Move(left=3)],
    "move 10 m at 2 o'clock": [Move(5, -8.6603)],
    "climb 10 m at 30 degrees": [Move(8.6603, 0, 5)],
    "move 10 m forward while climbing 5 m": [Move(10, 0, 5)],
    "go up 5 m and then come back down 5 m": [Move(up=5), Move(up=-5)],
    "mvoe foward 10 meteres": [Move(10)],
    "I need a better view, climb 10 m so I can see the roof": [Move(up=10)],
    "turn around": [Turn(180)],
    "do a one eighty": [Turn(180)],
    "yaw 30° cw": [Turn(-30)],
    "make a 45 degree left turn": [Turn(45)],
    "Right, trun lefft": [LEFT],
    "wait 5 seconds, then come back": [Hold(5), Return()],
    "go home": [Return(home=True)],
    "Hey drone, could you head over to the old stone church for me? Thanks!": [
        Visit("go_to", "old stone church")
    ],
    "flyy too teh lighthose": [Visit("go_to", "lighthouse")],
    "Stop at the barn": [BARN],
    "fly to the bus stop and stop": [Visit("go_to", "bus stop")],
    "go to the landing pad": [Visit("go_to", "landing pad")],
    "go to the left tower": [Visit("go_to", "left tower")],
    "approach the car next to the front door": [Visit("go_to", "car next to the front door")],
    "the barn is behind you, go to it": [Visit("go_to", "barn", 180)],
    "there's a van at your 2 o'clock; fly to it": [Visit("go_to", "van", -60)],
    "approach the barn from the left side": [Visit("go_to", "barn", side="left")],
    "fly right over the barn": [Visit("fly_over", "barn")],
    "hover over the pond": [Visit("fly_over", "pond", stay=True)],
    "go past the tall, thin chimney on its right": [Visit("fly_past", "tall, thin chimney", side="right")],
    "circle the red and white mast twice, clockwise": [
        Visit("circle", "red and white mast", clockwise=True, laps=2)
    ],
    "fly to the barn, circle it, and come back": [BARN, Visit("circle", "barn"), Return()],
    "before you go to the barn, climb 10 m": [Move(up=10), BARN],
    "turn left after you reach the barn": [BARN, LEFT],
    "turn left at the barn": [BARN, LEFT],
    "go to the barn, but first climb 10 m": [Move(up=10), BARN],
    "go to the barn after you turn around, then climb 2 m": [Turn(180), BARN, Move(up=2)],
    "we should ascend 2 m, then go to the barn": [Move(up=2), BARN],
}
STOPS = """stop; STOP!!!; stpo; stoooop; hover here; whoa whoa; hold on a sec; don't move; stop turning;
    stop going to the barn; abort mission; that's far enough; there's a bird, stop!; the power lines, stop;
    you're too close to the wall stop; going too fast, stop; stay where you are; I need you to stop at once;
    fly to the barn, no wait, stop; stop before you hit the wall; ok that's good, stop there; never mind"""
UNSUPPORTED = """land; take off; follow that car; don't go to the barn; go to the barn but avoid the trees;
    fly to the barn and land; what do you see?; fly to the barn at 3 m/s; climb to 50 m; fly north 20 m;
    fly 10 m toward the barn; fly under the bridge; go to the barn if it is safe; don't stop; face the barn"""
NOT_UNDERSTOOD = """asdf qwer; vuela hacia el granero rojo; 飞到谷仓; go forward; turn 90 degrees;
    fly around it; the quick brown fox jumps over the lazy dog; fly to the barn and whistle; go forward -5 m;
    thanks; ; move the box to the left; fly to the barn tomorrow"""


def listed(text):
    return [" ".join(part.split()) for part in text.split(";")]


@pytest.mark.parametrize("text", PLANS)
def test_plans(text):
    assert list(plan(text).steps) == PLANS[text], plan(text).refusal
    assert not means_stop(text)


@pytest.mark.parametrize("text", listed(STOPS))
def test_words_that_mean_stop_now(text):
    assert means_stop(text)
    assert plan(text).steps == (Hold(),)


@pytest.mark.parametrize(
    ("text", "name"),
    [(text, "unsupported") for text in listed(UNSUPPORTED)]
    + [(text, "not_understood") for text in listed(NOT_UNDERSTOOD)],
)
def test_refusals(text, name):
    assert (plan(text).steps, plan(text).refusal.name) == ((), name)


def test_a_refusal_names_its_clause_as_typed_and_says_what_works():
    reason = plan("Climb 5 m, then Follow teh truck, and return").refusal
    assert reason.startswith('unsupported: "Follow teh truck": ') and "You can ask" in reason


def test_a_very_long_text_is_refused():
    assert "longer than" in plan("go forward 1 m, " * 100_000).refusal


def test_landmark_of():
    assert landmark_of("Fly to the red barn.") == "red barn"
    with pytest.raises(InputError):
        landmark_of("Fly to the barn, then to the silo.")


@pytest.mark.parametrize("file", sorted(BENCHMARKS.glob("sites/tasks/*.json")), ids=lambda file: file.stem)
def test_a_sites_instruction_is_one_step_with_its_whole_phrase(file):
    instructions = set(re.findall(r'"(Fly to the .*?)"', file.read_text()))
    assert instructions
    for instruction in instructions:
        assert plan(instruction).steps == (
            Visit("go_to", instruction.removeprefix("Fly to the ")[:-1].lower()),
        )


def test_the_labelled_commands_are_planned_right():
    files = sorted(BENCHMARKS.glob("wording/*.txt"))
    report = subprocess.check_output([sys.executable, BENCHMARKS / "wording/score.py", *files], text=True)
    scores = [float(score) for score in re.findall(r"([\d.]+)% right", report)]
    assert len(scores) == 2 and min(scores) > 99, report
    assert report.count("moved wrongly:") <= 5 and "after a stop" not in report and "held late" not in report


def test_any_jumble_of_known_phrases_is_planned_or_refused():
    draw = random.Random(0)
    groups = [expand(notation) for notation in (lexicon.VERBS | lexicon.PHRASES).values()]
    groups += [["left", "on your right"], ["the barn", "a red one"], ["5 m", "30 degrees", "2", "3 s"]] * 6
    for _ in range(1500):
        result = plan(" ".join(draw.choice(draw.choice(groups)) for _ in range(draw.randint(1, 7))))
        assert bool(result.steps) != bool(result.refusal)


@pytest.mark.parametrize("phrasing", ["train", "held_out"])
def test_the_citys_routes_are_planned_leg_by_leg_in_words_that_shipped_knows(phrasing):
    angles = {"straight": 0, "slight_left": 30, "left": 90, "slight_right": -30, "right": -90}
    vocabulary = Vocabulary.beside(folder_of("shipped"))
    for task in make_tasks("val", 300, seed=3, scene="city_grid_100", phrasing=phrasing):
        steps, turned, legs = plan(task.instruction).steps, 0, iter(task.legs)
        assert sum(isinstance(step, Visit) for step in steps) == len(task.legs), task.instruction
        for step in steps:
            turned += step.degrees if isinstance(step, Turn) else step.bearing or 0
            if isinstance(step, Visit):
                leg = next(legs)
                assert abs(turned - angles[leg.turn]) <= 15 and (step.climb or "level") == leg.climb, (
                    task.instruction
                )
                vocabulary.check(step.landmark)
                turned = 0


def test_the_command_writes_plans_and_exits_1_for_a_refusal(tmp_path, capsys):
    file = tmp_path / "plans.json"
    assert command.main(["turn left 45 degrees and fly over the barn"]) == 0
    assert "2. fly over the barn" in capsys.readouterr().out
    assert command.main(["up 2 m", "land", "--json", str(file)]) == 1
    flown, refused = json.loads(file.read_text())["plans"]
    step = {"action": "move", "forward": 0, "left": 0, "up": 2}
    assert flown == {"instruction": "up 2 m", "steps": [step], "reason": ""}
    assert refused["steps"] == [] and refused["reason"].startswith("unsupported")


def test_planning_loads_neither_torch_nor_ros():
    code = "import sys, xfly_policy.commands.plan; sys.exit(bool({'torch', 'rclpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
