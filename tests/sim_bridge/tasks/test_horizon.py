"""What shows, and what singles a building out, in towns small enough to work by hand."""

import numpy as np
import pytest

from xfly_sim_bridge.embedded.city.outlines import Outlines, walls_of
from xfly_sim_bridge.tasks.planning.horizon import BUILDING, Skyline, survey
from xfly_sim_bridge.tasks.planning.landmarks import COLOUR, FACADE, ROOF, SIZE, unambiguous

EYE = (0.0, 0.0, 30.0, 0.0)  # looking east


def town(*boxes):
    """20 m square buildings from (x, y, height, colour, facade), listed from west to east."""
    square = np.array([(-10, -10), (10, -10), (10, 10), (-10, 10)])
    walls, first = Outlines.of(walls_of(square + box[:2]) for box in boxes)
    buildings = np.zeros(len(boxes), BUILDING)
    for field, values in zip(("x", "y", "height", "colour", "facade"), np.transpose(boxes), strict=True):
        buildings[field] = values
    buildings["radius"], buildings["first_wall"], buildings["end_wall"] = 15, first[:-1], first[1:]
    return Skyline(buildings, buildings["x"].copy(), walls, 15.0)


def singles_out(skyline, description):
    return bool(unambiguous(skyline, 0, *EYE, 50) >> description & 1)


def test_a_building_fills_the_angle_that_geometry_says():
    (sight,) = survey(town((60, 0, 40, 0, 0)), *EYE, 50, 200.0)
    assert (sight["right"], sight["left"], sight["slices"]) == (-11, 11, 23)  # atan(10 / 50) is 11.3 degrees
    assert sight["area"] == pytest.approx(23 * 40 / 50, rel=0.01)


def test_a_building_shows_only_above_and_beside_those_before_it():
    skyline = town((60, 0, 40, 0, 0), (110, 0, 45, 0, 0), (160, 0, 90, 0, 0), (210, 45, 40, 0, 0))
    _, hidden, above, beside = survey(skyline, *EYE, 50, 300.0)
    assert hidden["area"] == 0
    assert above["area"] == pytest.approx(7 * (60 / 150 - 10 / 50), rel=0.01)
    assert (beside["right"], beside["left"]) == (12, 15)


def test_a_description_must_rule_out_every_rival():
    skyline = town((60, 0, 40, 1, 1), (70, 40, 40, 1, 2), (80, -40, 40, 2, 1))
    assert not any(singles_out(skyline, said) for said in (0, COLOUR, FACADE, SIZE + COLOUR + ROOF))
    assert singles_out(skyline, COLOUR + FACADE)


@pytest.mark.parametrize(
    ("twin", "confusing"),
    [((200, 100), True), ((90, 0), True), ((200, 0), False), ((61, 300), False)],
    ids=["far but in view", "hidden but near", "hidden and far", "outside the sector"],
)
def test_which_twins_could_confuse(twin, confusing):
    assert singles_out(town((60, 0, 40, 1, 1), (*twin, 40, 1, 1)), COLOUR + FACADE) != confusing
