import gzip
import math
import re
from pathlib import Path

import numpy as np
import osmium
import pytest

from xfly_core.errors import InputError
from xfly_sim_bridge.embedded.city import appearance, ground
from xfly_sim_bridge.embedded.city.cities import load_scene
from xfly_sim_bridge.embedded.osm import tags as osm_tags
from xfly_sim_bridge.embedded.osm.scenes import read_map
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator

HELSINKI = Path(__file__).parents[4] / "shared/data/city/Helsinki.osm.pbf"
TIMED_OUT = "<remark> runtime error: Query timed out </remark></osm>"


class Town:
    """Writes OSM XML from metres east and north of 60 N, 25 E."""

    def __init__(self, sign=1):
        self.sign, self.nodes, self.ways, self.relations = sign, {}, [], []

    def way(self, points, tags=()):
        ids = [self.nodes.setdefault(point, self.sign * (len(self.nodes) + 1)) for point in points]
        number = self.sign * (len(self.ways) + 1)
        body = "".join(f'<nd ref="{node}"/>' for node in ids)
        self.ways.append(f'<way id="{number}">{body}{self.tags(tags)}</way>')
        return number

    def relation(self, ways, tags):
        body = "".join(f'<member type="way" ref="{way}" role=""/>' for way in ways)
        tags = self.tags(tags | {"type": "multipolygon"})
        self.relations.append(f'<relation id="{self.sign}">{body}{tags}</relation>')

    def tags(self, tags):
        return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in dict(tags).items())

    def xml(self, order=1):
        nodes = [
            f'<node id="{number}" lon="{25 + x / 55800:.7f}" lat="{60 + y / 111412:.7f}"/>'
            for (x, y), number in self.nodes.items()
        ]
        objects = "\n".join([*nodes, *self.ways, *self.relations][::order])
        return f'<?xml version="1.0" encoding="UTF-8"?>\n<osm version="0.6">\n{objects}\n</osm>\n'


def ring(west, south, side):
    return [(west + side * u, south + side * v) for u, v in [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]]


def small_town(sign=1):
    town = Town(sign)
    town.way(ring(0, 0, 30)[::-1], {"building": "yes", "height": "31 m", "building:colour": "#0000ff"})
    town.way(ring(270, 270, 30), {"building": "house"})
    outside = ring(100, 0, 60)
    parts = [town.way(outside[:3]), town.way(outside[2:][::-1]), town.way(ring(120, 20, 20))]
    town.relation(parts, {"building": "yes", "building:levels": "4"})
    town.way(ring(0, 100, 30), {"building": "yes"})
    town.way(ring(50, 100, 30), {"building": "no"})
    town.way([(0, 80), (300, 80)], {"highway": "primary"})
    town.way(ring(200, 120, 40), {"leisure": "park"})
    town.way([(150, 310), (-10, 150)], {"natural": "coastline"})
    del town.nodes[0, 130]  # as the edge of an extract would
    return town


def saved(folder, text, name="town.osm"):
    (folder / name).write_text(text, encoding="utf-8")
    return str(folder / name)


def test_a_small_town(tmp_path, views):
    path = saved(tmp_path, small_town().xml())
    scene, simulator = load_scene(path), EmbeddedSimulator(path)
    assert scene.name.startswith("osm_town_")
    assert scene.extent == pytest.approx((380, 380), abs=0.1)
    assert len(scene.height) == 3 and scene.height[:2].tolist() == [12, 31] and scene.height[2] > 3
    assert appearance.COLOURS[scene.colour[1]] == "blue"

    # The origin is 40 m south-west of the buildings. From the west, then from within the courtyard:
    frames = simulator.render(views(scene.name, [(10, 55, 5, 0), (173, 70, 5, 0)]))
    assert frames.building[:, 50, 50].tolist() == [1, 0]
    assert frames.depth[:, 50, 50] == pytest.approx([30, 7], abs=0.05)
    spots = np.array([(200, 120), (260, 180), (60, 330), (200, 200)])
    covered = [(ground.distance_at(scene.ground[layer], spots) < 0) for layer in ("road", "grass", "water")]
    np.testing.assert_array_equal(covered, np.eye(3, 4))


def test_every_form_of_a_file_gives_one_scene(tmp_path):
    text = small_town().xml()
    clean = load_scene(saved(tmp_path, text))
    with osmium.SimpleWriter(tmp_path / "town.osm.pbf") as writer:
        for each in osmium.FileProcessor(tmp_path / "town.osm"):
            writer.add(each)
    (tmp_path / "town.osm.gz").write_bytes(gzip.compress(text.encode()))
    for path in [
        str(tmp_path / "town.osm.pbf"),
        str(tmp_path / "town.osm.gz"),
        saved(tmp_path, small_town().xml(order=-1), "town.overpass.osm"),
        saved(tmp_path, "\ufeff" + text.replace("\n", "\r\n"), "town.v2,final.OSM"),
    ]:
        scene = load_scene(path)
        assert scene.name == clean.name
        np.testing.assert_array_equal(scene.geometry.solids, clean.geometry.solids)
    assert {12, 31} < set(load_scene(saved(tmp_path, small_town(sign=-1).xml(), "josm.osm")).height)


def as_overpass_draws_it(text):
    """`out geom`: no nodes, and coordinates in the ways and in the relations' members."""
    places = dict(re.findall(r'<node id="(\d+)" (.*)/>', text))
    text = re.sub(r'<nd ref="(\d+)"', lambda nd: f"{nd[0]} {places.get(nd[1], '')}", text)
    ways = dict(re.findall(r'<way id="(\d+)">((?:<nd .*?/>)+)', text))
    text = re.sub(
        r'(<member type="way" ref="(\d+)" role="")/>', lambda m: f"{m[1]}>{ways[m[2]]}</member>", text
    )
    text = re.sub(r'<node .*|<way id="\d+">(<nd [^>]*>)+</way>', "", text)
    return re.sub(r'<(way|relation) id="\d+">', r'\g<0><bounds minlat="0"/>', text)


def test_overpasss_own_geometry_gives_the_same_scene(tmp_path):
    text = small_town().xml()
    drawn = read_map(Path(saved(tmp_path, as_overpass_draws_it(text), "town.xml")))
    assert drawn.name == load_scene(saved(tmp_path, text)).name


@pytest.mark.parametrize(("element", "height"), [('<way id="1"', 31), ('<relation id="1"', 12)])
def test_what_josm_has_deleted_is_not_built(tmp_path, element, height):
    text = small_town().xml().replace(element, f"{element} action='delete'")
    heights = load_scene(saved(tmp_path, text)).height
    assert len(heights) == 2 and height not in heights


def test_a_town_on_the_antimeridian(tmp_path):
    def moved(longitude):
        return f'lon="{(float(longitude[1]) + 154.997 + 180) % 360 - 180:.7f}"'

    scene = load_scene(saved(tmp_path, re.sub(r'lon="(.*?)"', moved, small_town().xml())))
    assert len(scene.height) == 3 and scene.extent == pytest.approx((380, 380), abs=0.1)


def test_tasks_of_one_map_do_not_fly_on_another(tmp_path):
    (tmp_path / "edited").mkdir()
    original = load_scene(saved(tmp_path, small_town().xml()))
    edited = EmbeddedSimulator(saved(tmp_path / "edited", small_town().xml().replace("31 m", "50")))
    with pytest.raises(InputError, match="needs --scene"):
        edited.scene(original.name)


def town_of(*outlines):
    town = Town()
    for outline in outlines:
        town.way(outline, {"building": "yes"})
    return town.xml()


def test_an_outline_that_crosses_itself_is_two_buildings(tmp_path):
    assert len(load_scene(saved(tmp_path, town_of([(0, 0), (30, 30), (30, 0), (0, 30), (0, 0)]))).height) == 2


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.osm", "", "not a readable"),
        ("a.osm", "<html>Too many requests</html>", "not a readable"),
        ("a.osm", small_town().xml()[:900], "not a readable"),
        ("a.osm.pbf", small_town().xml(), "not a readable"),
        ("a.osm", town_of(ring(0, 0, 30)).replace("</osm>", TIMED_OUT), "Overpass left it unfinished"),
        ("a.osm", town_of(), "no complete building"),
        ("a.osm", town_of(ring(0, 0, 30)[:3], [(5, 5)]), "no closed building"),
        ("a.osm", town_of(ring(0, 0, 30), ring(30_000, 0, 30)), "spans 30 km"),
    ],
    ids=["empty", "html", "cut short", "misnamed", "timed out", "no buildings", "open outline", "too wide"],
)
def test_a_bad_map_is_refused_by_its_cause(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        load_scene(saved(tmp_path, text, name))


def test_a_missing_or_huge_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        load_scene(str(tmp_path / "country.osm.pbf"))
    with (tmp_path / "country.osm.pbf").open("wb") as file:
        file.truncate(65 << 20)
    with pytest.raises(InputError, match="over 64 MB"):
        load_scene(str(tmp_path / "country.osm.pbf"))


@pytest.mark.parametrize(
    ("tags", "metres"),
    [
        ({"height": "12.5 m"}, 12.5),
        ({"height": "12,5"}, 12.5),
        ({"height": "9; 15"}, 15),
        ({"height": "100 ft"}, 30.48),
        ({"height": "10'6\""}, 3.2004),
        ({"height": "tall", "building:levels": "3.5"}, 10.5),
        ({"height": "8,14,11"}, 14),
        ({"building:levels": "7,8"}, 24),
        ({"building:levels": "1, 16,4"}, 48),
        ({"building:levels": "2,5"}, 7.5),
        ({"building:levels": "3-5"}, 15),
        ({"building:levels": "-2"}, math.nan),
        ({"building:levels": "12 m"}, math.nan),
        ({"height": "-4"}, math.nan),
        ({"height": "12000"}, math.nan),
    ],
)
def test_heights(tags, metres):
    assert osm_tags.height_of(tags) == pytest.approx(metres, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "colour"),
    [("Light_Gray", "grey"), ("brown", "brown"), ("#FFF", "white"), ("tan", "beige"), ("brick", None)],
)
def test_colours(text, colour):
    assert osm_tags.colour_of({"building:colour": text}) == colour


@pytest.mark.skipif(not HELSINKI.exists(), reason="the Helsinki extract is not here")
def test_helsinki():
    scene = load_scene(str(HELSINKI))
    assert len(scene.height) == 446
    assert scene.extent == pytest.approx((1091, 1736), abs=1)
    assert {70, 39, 12.13} < set(scene.height)
    assert np.median(scene.height) < scene.altitude[0] < scene.altitude[1] < scene.height.max()
    assert (scene.ground["water"] < 0).mean() > 0.05
