"""`xfly plan`: how instructions would be flown. It flies nothing, and loads neither torch nor ROS."""

from dataclasses import dataclass
from pathlib import Path

import tyro

from xfly_core.errors import require
from xfly_core.files import write_json
from xfly_core.options import parse
from xfly_policy.language.planner import plan


@dataclass(frozen=True, kw_only=True)
class ShowPlans:
    """Show the steps that each instruction becomes. Exits 1 if any is refused."""

    text: tyro.conf.Positional[tuple[str, ...]]
    """Instructions, each in quotes."""
    json: Path | None = None
    """Write the plans to this file."""


def main(arguments: list[str]) -> int:
    options = parse(ShowPlans, "plan", arguments)
    require(options.text, "give an instruction, in quotes")
    plans = [plan(text) for text in options.text]
    if options.json:
        write_json(options.json, {"plans": [each.as_json() for each in plans]})
    for each in plans:
        print(each.instruction)
        for number, step in enumerate(each.steps, 1):
            print(f"  {number}. {step}")
        if each.refusal:
            print(f"  refused, {each.refusal}")
    return int(any(each.refusal for each in plans))
