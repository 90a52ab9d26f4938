"""Landmarks files, in each form that people write."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely

from xfly_core.errors import InputError
from xfly_sim_bridge.mesh.landmarks import MAX_CORNERS, Landmark, named_in, read_landmarks

BARN = [[40, 40], [70, 40], [70, 60], [40, 60]]
IN_DEGREES = np.array(BARN) / (111_319.49, 110_574.27) + (90, 0)  # metres in a degree, at the equator


def feature(coordinates, kind="Polygon"):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": {"Name": "The red  barn"}, "geometry": geometry}


def read(site, content, name="marks.json"):
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8-sig")
    return read_landmarks(name, site)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ([{"phrase": "red barn", "outline": BARN}], "a.json"),
        ({"landmarks": [{"phrase": "red barn", "outline": [*BARN, BARN[0]]}]}, "a.json"),
        (f"# mine\nred barn: {BARN}", "a.yaml"),
        (f"- phrase: a red barn\r\n  outline: {BARN}", "a.txt"),
        ({"type": "FeatureCollection", "features": [feature([BARN])]}, "a.geojson"),
        (feature([[[[*corner, 55] for corner in BARN]]], "MultiPolygon"), "a.geojson"),
        (feature([IN_DEGREES.tolist()]), "a.geojson"),
        (feature([(np.array(BARN) + np.array([500_000, 0])).tolist()]), "a.geojson"),
    ],
)
def test_each_form_gives_the_same_landmark(site, content, name):
    (barn,) = read(replace(site, origin=(90, 0), shift=(500_000, 0, 0)), content, name)
    assert barn.instruction == "Fly to the red barn."
    assert barn.outline == pytest.approx(np.array(BARN), abs=0.01)


def test_points_lines_and_long_outlines_become_small_polygons(site):
    ring = shapely.get_coordinates(shapely.Point(0, 0).buffer(50, quad_segs=200)).tolist()
    mast, fence, pond = read(site, {"mast": [3, 4], "fence": [[0, 0], [9, 0]], "pond": ring})
    assert shapely.Polygon(mast.outline).bounds == (2.5, 3.5, 3.5, 4.5)
    assert shapely.Polygon(fence.outline).area == pytest.approx(10)
    assert len(pond.outline) <= MAX_CORNERS
    assert shapely.Polygon(pond.outline).area == pytest.approx(np.pi * 2500, rel=0.01)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[{", "cannot be read"),
        ([], "lists 0 landmarks"),
        ([3], "landmark 1: it must have"),
        ([{"outline": BARN}], "no `phrase`"),
        ([{"phrase": "barn"}], r"landmark 1 \(barn\): it has no `outline`"),
        ([{"phrase": "barn", "outline": BARN, "absent": True}], "cannot have an outline"),
        ([{"phrase": name, "outline": BARN} for name in ("barn", "The Barn")], "same phrase"),
        (f'{{"barn": {BARN}, "barn": {BARN}}}', "'barn' twice"),
        ({"barn": [[1, 2], [3]]}, "list of \\[x, y\\]"),
        ({"barn": "12"}, "list of \\[x, y\\]"),
        ({"barn": [BARN[i] for i in (0, 2, 1, 3)]}, "crosses itself"),
        ({"barn": [[900, 0]]}, "outside the site, whose x is from -200 to 200"),
        (feature([IN_DEGREES.tolist()]), "no place on Earth"),
        (feature([8.541694, 47.376887], "Point"), "no place on Earth"),
        (feature([[BARN], [BARN]], "MultiPolygon"), "2 separate shapes"),
    ],
)
def test_a_fault_is_named(site, content, cause):
    with pytest.raises(InputError, match=cause):
        read(site, content)


def test_latitude_before_longitude_is_refused(site):
    with pytest.raises(InputError, match="longitude comes first"):
        read(replace(site, origin=(90, 0)), feature([IN_DEGREES[:, ::-1].tolist()]))


def test_an_instruction_names_the_longest_phrases_that_it_holds():
    landmarks = [Landmark(phrase, None) for phrase in ("barn", "pond by the barn", "blue-roofed hut", "mast")]
    found = named_in("Pass the Blue roofed hut, a mastiff, then the pond by the barn.", landmarks)
    assert [landmark.phrase for landmark in found] == ["blue-roofed hut", "pond by the barn"]
    assert named_in("To the café.", [Landmark("cafe\N{COMBINING ACUTE ACCENT}", None)])
