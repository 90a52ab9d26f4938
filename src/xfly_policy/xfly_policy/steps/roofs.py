"""The whole of a building, from depth, where only a part of it has matched or had come into view."""

import cv2
import numpy as np
import shapely

from xfly_policy.steps.ground import Ground, widened
from xfly_policy.steps.sightings import Estimate

RAISED = 3.0  # metres above the ground, from which a landmark has a roof
GROUND_PERCENTILE = 20  # of the heights around a landmark
# A roof ends within so many of the landmark's radii, and metres, of its estimated outline.
# What runs on further is a wood, a slope or a row of houses.
MOST_RADII, MOST_METRES = 3.0, 50.0
THINNEST = np.ones((3, 3), np.uint8)  # squares; a wall or a row of trees is thinner, and joins nothing


def roof_under(estimate: Estimate, ground: Ground, tops: np.ndarray) -> np.ndarray:
    """A mask of the raised thing on which the matches lie. It is empty unless that stands free.

    `ground` is centred on the estimate, and `tops` are its heights: minus infinity where none was seen.
    """
    seen, no_roof = np.isfinite(tops), np.zeros(tops.shape, bool)
    matched = ground.cells(estimate.matched)
    beyond = min(MOST_RADII * estimate.radius, MOST_METRES)
    near = ground.from_middle() < shapely.minimum_bounding_radius(estimate.outline) + beyond
    if not (seen & near)[matched].any():
        return no_roof

    floor = np.percentile(tops[seen & near], GROUND_PERCENTILE)
    rise = np.median(tops[matched][seen[matched]]) - floor
    if rise < RAISED:
        return no_roof

    high = tops > floor + max(rise / 2, RAISED)
    filled = np.where(seen, high, widened(high))  # distant depth points lie apart
    solid = cv2.morphologyEx(filled.astype(np.uint8), cv2.MORPH_OPEN, THINNEST)
    _, things = cv2.connectedComponents(solid, connectivity=4)
    own = np.bincount(things[matched]).argmax()  # 0 is all that is not solid
    stands_free = own > 0 and near[things == own].all()
    return high & (things == own) if stands_free else no_roof
