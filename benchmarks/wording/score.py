"""Scores the planner on files of labelled commands.

    python benchmarks/wording/score.py benchmarks/wording/*.txt

A line is `command => label`, with each landmark of the command in square brackets. A label is `X` for a
refusal, or steps with `;` between them. Where two readings are fair, `|` stands between them.

    H  H5                hold; for 5 s
    F10 B10 L10 R10      metres forward, back, left, right; U and D are up and down. `F3 L4` is one move
    T90  T-45            degrees anticlockwise
    RET                  return
    G  O  P  C           to, over, past, around the next landmark; `G2` is the second, `G@90` has a bearing
"""

import argparse
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from xfly_policy.language.planner import plan
from xfly_policy.language.plans import Hold, Move, Return, Step, Turn, Visit
from xfly_policy.language.stopping import means_stop

AXES = {"F": ("forward", 1), "B": ("forward", -1), "L": ("left", 1), "R": ("left", -1)}
AXES |= {"U": ("up", 1), "D": ("up", -1)}
VISITS = {"G": "go_to", "O": "fly_over", "P": "fly_past", "C": "circle"}
SAME_NAME = 0.85  # of the letters, which leaves room for a typing error that was put right


def commands_in(file: Path) -> Iterator[tuple[str, list[list[Step]]]]:
    """Each command, and its right plans. A refusal has no steps."""
    for line in file.read_text().splitlines():
        if line and not line.startswith("#"):
            marked, label = line.rsplit(" => ", 1)
            landmarks = re.findall(r"\[(.*?)\]", marked)
            yield re.sub(r"[\[\]]", "", marked), [_steps(each, landmarks) for each in label.split("|")]


def _steps(label: str, landmarks: list[str]) -> list[Step]:
    steps: list[Step] = []
    for code in map(str.strip, label.split(";")):
        if code == "RET":
            steps.append(Return())
        elif code[0] == "H":
            steps.append(Hold(float(code[1:] or 0)))
        elif code[0] == "T":
            steps.append(Turn(float(code[1:])))
        elif code[0] in AXES:
            steps.append(
                Move(**{AXES[each[0]][0]: AXES[each[0]][1] * float(each[1:]) for each in code.split()})
            )
        elif code[0] in VISITS:
            number, _, bearing = code[1:].partition("@")
            index = int(number) - 1 if number else sum(isinstance(step, Visit) for step in steps)
            steps.append(Visit(VISITS[code[0]], landmarks[index], float(bearing) if bearing else None))
    return steps


def verdict(steps: Sequence[Step], right_plans: list[list[Step]]) -> str:
    if any(len(steps) == len(right) and all(map(_agree, steps, right)) for right in right_plans):
        return "right"
    if all(isinstance(step, Hold) for step in steps):
        return "held needlessly"
    return "moved on after a stop" if [Hold()] in right_plans else "moved wrongly"


def _agree(step: Step, right: Step) -> bool:
    match step, right:
        case Move(), Move():
            return math.dist((step.forward, step.left, step.up), (right.forward, right.left, right.up)) < 0.1
        case Turn(), Turn():
            either_way = abs(right.degrees) in (180, 360) and step.degrees == -right.degrees
            return either_way or abs(step.degrees - right.degrees) < 1
        case Visit(), Visit():
            named = SequenceMatcher(None, step.landmark, right.landmark.lower()).quick_ratio() > SAME_NAME
            apart = abs(((step.bearing or 0) - (right.bearing or 0) + 180) % 360 - 180)
            return step.action == right.action and named and apart <= 20
        case Return(), Return():
            return True
    return step == right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    for file in parser.parse_args().files:
        verdicts = Counter[str]()
        for command, right_plans in commands_in(file):
            planned = plan(command)
            result = verdict(planned.steps, right_plans)
            if planned.steps == (Hold(),) and not means_stop(command):
                result = "held late"  # the follower would not act on it by itself
            verdicts[result] += 1
            if result != "right":
                print(
                    f"  {result}: {command} -> {'; '.join(map(str, planned.steps)) or planned.refusal[:90]}"
                )
        print(f"{file.name}: {100 * verdicts['right'] / verdicts.total():.1f}% right, {dict(verdicts)}")


if __name__ == "__main__":
    main()
