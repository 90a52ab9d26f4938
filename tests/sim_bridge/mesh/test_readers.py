"""Every format gives the same site, and every fault is named."""

import gzip
import json
import shutil
import struct

import numpy as np
import pytest
import trimesh

from sim_bridge.mesh import yard
from sim_bridge.mesh.yard import FIELD, GROUND, Y_UP
from xfly_core.errors import InputError
from xfly_core.maps import MapFrame
from xfly_sim_bridge.mesh import cache, conversion, earth, textures
from xfly_sim_bridge.mesh.cache import open_site
from xfly_sim_bridge.mesh.readers import parts
from xfly_sim_bridge.mesh.readers.axes import TO_Z_UP
from xfly_sim_bridge.mesh.readers.tiles import read_tileset
from xfly_sim_bridge.mesh.top_view import top_view

# Where the equator meets 90 degrees east, east is -x, north is z and up is y.
ON_EARTH, PLACE = np.array([(-1, 0, 0), (0, 0, 1), (0, 1, 0)]), np.array([0, 6378137.0, 0])
COARSE, FINE = (90, 90, 90), (10, 250, 250)


def colour_at(site, x, y):
    return tuple(top_view(site, MapFrame.around(np.array([(x, y)]), 1, 0.1))[0, 0].tolist())


def assert_is_the_field(site):
    assert site.bounds[:, :2] == pytest.approx(np.array([(-200, -200), (200, 200)]), abs=0.01)
    assert site.heights(np.array([0.0, 100])) == pytest.approx(GROUND, abs=0.01)
    for (east, north), colour in yard.QUARTERS.items():
        assert colour_at(site, 100 * east, 100 * north) == colour


def assert_is_the_yard(site):
    assert_is_the_field(site)
    assert site.heights(np.array([(69.0, 41), (71, 41)])) == pytest.approx([GROUND + 20, GROUND], abs=0.01)
    red, green, blue = colour_at(site, 50, 50)
    assert red > 200 and green == blue == 0


def reopened(path):
    cache._open.cache_clear()
    return open_site(path)


@pytest.mark.parametrize("up", TO_Z_UP)
def test_an_obj_is_stood_upright_whichever_way_it_lies(folder, up):
    assert_is_the_yard(open_site(yard.write_obj(folder, lambda points: points @ TO_Z_UP[up][:3, :3])))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(" ", "\t").replace("\n", " # note\n  ").encode("utf-16"),
        lambda text: text.replace("field.png", "-s 1 1 1 C:\\survey\\FIELD.PNG").encode(),
        lambda text: text.replace("1/1 2/2 3/3 4/4", "1/1/1 2/2/1 3/3/1\nf 1/1 3/3 \\\n4/4").encode(),
    ],
)
def test_an_obj_reads_as_tools_really_save_it(folder, save):
    path = yard.write_obj(folder, relative=True)
    for file in path, path.with_suffix(".mtl"):
        file.write_bytes(save(file.read_text()))
    assert_is_the_yard(open_site(path))


@pytest.mark.parametrize("name", ["yard.glb", "yard.gltf"])
def test_gltf_has_y_up_or_else_z_as_mapping_tools_write_it(folder, name):
    assert_is_the_yard(open_site(yard.write_gltf(folder / name)))
    assert_is_the_yard(open_site(yard.write_gltf(folder / f"z-{name}", lambda points: points)))


def test_utm_is_brought_near_the_origin_even_where_it_looks_earth_centred(folder):
    site = open_site(yard.write_obj(folder, lambda points: points + np.array([500_000, 6_350_000, 0])))
    assert (site.shift, site.origin) == ((500_000, 6_350_000, 0), None)
    assert_is_the_yard(site)


def test_earth_centred_points_agree_with_a_published_one():
    point = earth.earth_centred(
        2 + 7 / 60 + 46.38 / 3600, 53 + 48 / 60 + 33.82 / 3600, 73
    )  # EPSG method 9602
    assert point == pytest.approx([3771793.968, 140253.342, 5124304.349], abs=0.002)
    assert earth.longitude_latitude(point) == pytest.approx((2.12955, 53.80939444), abs=1e-8)


@pytest.mark.parametrize("form", ["transform", "rtc", "old", "composite", "region"])
def test_tiles_on_earth_get_east_north_and_up(folder, form):
    turned, root, centre = FIELD @ ON_EARTH.T @ Y_UP.T, {"content": {"uri": "a%20tile.b3dm"}}, PLACE
    tile = (
        yard.b3dm(yard.old_glb(turned, PLACE))
        if form == "old"
        else yard.b3dm(yard.draco_glb(turned, yard.png()), PLACE)
    )
    if form == "transform":
        tile, centre = gzip.compress(yard.draco_glb(FIELD @ Y_UP.T, yard.png())), (0, 0, 0)
        root["transform"] = np.block([[ON_EARTH, PLACE[:, None]], [0, 0, 0, 1]]).T.ravel().tolist()
    if form == "composite":
        tile = struct.pack("<4s3I", b"cmpt", 1, 16 + len(tile), 1) + tile
    if form == "region":
        root["boundingVolume"] = {"region": [np.pi / 2 - 1e-4, -1e-4, np.pi / 2 + 1e-4, 1e-4, 0, 100]}
    (folder / "a tile.b3dm").write_bytes(tile)
    site = open_site(yard.write_tileset(folder / "tileset.json", root, centre))
    assert site.origin == pytest.approx((90, 0))
    assert_is_the_field(site)


@pytest.fixture
def pyramid(folder):
    """A coarse field over two halves; the east half is in a nested tileset, and has a finer child."""
    half = FIELD * (0.5, 1, 1)
    tiles = {"all": (FIELD, COARSE), "west": (half - (100, 0, 0), FINE)}
    tiles |= {"east/half": (half, (1, 2, 3)), "east/fine": (half, FINE)}
    (folder / "east").mkdir()
    for name, (vertices, colour) in tiles.items():
        (folder / f"{name}.b3dm").write_bytes(yard.b3dm(yard.draco_glb(vertices @ Y_UP.T, yard.png(colour))))
    fine = {"content": {"uri": "fine.b3dm"}, "geometricError": 0}
    yard.write_tileset(folder / "east/t.json", {"content": {"url": "half.b3dm"}, "children": [fine]})
    east = {"content": {"uri": "east/t.json"}, "transform": parts.translation((100, 0, 0)).T.ravel().tolist()}
    children = [{"content": {"uri": "west.b3dm"}, "geometricError": 0}, east]
    return yard.write_tileset(folder / "tileset.json", {"content": {"uri": "all.b3dm"}, "children": children})


def test_the_finest_tiles_that_fit_the_budget_are_kept(pyramid):
    site = open_site(pyramid)
    assert (site.triangles, colour_at(site, -150, 0), colour_at(site, 150, 0)) == (4, FINE, FINE)
    assert parts.triangles_in(read_tileset(pyramid, parts.Sources(), budget=3).parts) == 2


@pytest.mark.parametrize(
    ("lost", "shown"),
    [("west.b3dm", COARSE), ("east/t.json", COARSE), ("east/fine.b3dm", (1, 2, 3)), ("east/half.b3dm", FINE)],
)
def test_a_bad_tile_is_named_and_another_stands_in_until_it_is_back(pyramid, capsys, lost, shown):
    file = pyramid.parent / lost
    whole = file.read_bytes()
    for spoil in file.unlink, lambda: file.write_bytes(whole[: len(whole) // 2]):
        spoil()
        assert colour_at(reopened(pyramid), 150, 0) == shown
        assert file.name in capsys.readouterr().err
    file.write_bytes(whole)
    assert not reopened(pyramid).left_out


def test_a_site_is_converted_once_and_keeps_its_name_when_moved(folder, monkeypatch):
    (folder / "here").mkdir()
    path = yard.write_obj(folder / "here")
    name = open_site(path).name
    with monkeypatch.context() as patch:
        patch.setattr(conversion, "convert", None)
        assert_is_the_yard(reopened(path))
    (folder / "here/field.png").write_bytes(yard.png(FINE))
    assert colour_at(reopened(path), -100, 0) == FINE
    next(folder.glob("cache/**/texels.npy")).write_bytes(b"damaged")
    assert colour_at(reopened(path), -100, 0) == FINE
    shutil.move(folder / "here", folder / "there")
    assert open_site(folder / "there/yard.obj").name == name


def test_a_cache_that_cannot_be_written_is_done_without(folder):
    (folder / "cache").write_text("a file, where its folder would be")
    assert_is_the_yard(open_site(yard.write_obj(folder)))


def test_textures_shrink_to_their_budget(folder, monkeypatch):
    monkeypatch.setattr(textures, "TEXEL_BUDGET", 300)
    site = open_site(yard.write_obj(folder))
    assert 200 < site.mesh.levels["width"][6] * site.mesh.levels["height"][6] <= 324
    assert_is_the_yard(site)


@pytest.mark.parametrize(
    ("file", "data", "cause"),
    [
        ("field.png", None, "the texture .*field.png is missing"),
        ("field.png", yard.png()[:70], "field.png is cut short"),
        ("field.png", b"version https://git-lfs.github.com/spec/v1", "LFS pointer"),
        ("yard.mtl", None, "the material file .*yard.mtl is missing"),
        ("yard.mtl", b"newmtl paint", "material 'field' is in none"),
        ("yard.obj", b"v 0 0 0\nv 1 1 1", "no triangles"),
        ("yard.obj", b"v 0 0 0\nf 1 2 3", "a vertex or a texture point that is not there"),
        ("yard.obj", b"v 0 0 0\nv 0,5 1", "damaged"),
        ("yard.obj", b"v 0 0 0\nv 3 0 0\nv 0 3 0\nf 1 2 3", "export it in metres"),
        ("yard.obj", b"v 0 0 nan\nv 90 0 0\nv 0 90 0\nf 1 2 3", "not numbers"),
        ("yard.glb", yard.draco_glb(FIELD, yard.png())[:-9], "cut short"),
        ("yard.gltf", b'{"extensionsRequired": ["EXT_meshopt_compression"]}', "EXT_meshopt_compression"),
        ("yard.json", b"[1, 2]", "not a 3D Tiles tileset"),
        ("yard.json", b'{"root": {"implicitTiling": {}}}', "implicit tiling"),
        ("yard.json", b'{"asset": {"gltfUpAxis": "W"}, "root": {}}', "no known up axis"),
        ("yard.json", b'{"root": {"content": {"uri": "gone.b3dm"}}}', "no tile could be read; gone.b3dm"),
        ("yard.json", b'{"root": {"content": {"uri": "yard.json"}}}', "links to itself"),
    ],
)
def test_a_fault_is_named(folder, file, data, cause):
    path = yard.write_obj(folder)
    (folder / file).unlink() if data is None else (folder / file).write_bytes(data)
    with pytest.raises(InputError, match=cause):
        open_site(folder / file if file.endswith((".glb", ".gltf", ".json")) else path)


def test_too_many_triangles_are_refused(folder, monkeypatch):
    monkeypatch.setattr(parts, "MAX_TRIANGLES", 10)
    for path in yard.write_obj(folder), yard.write_gltf(folder / "yard.glb"):
        with pytest.raises(InputError, match=r"triangles, and the limit is 10"):
            open_site(path)


def test_an_up_axis_that_the_shape_does_not_show_must_be_given(folder):
    trimesh.creation.box((40, 50, 60)).export(folder / "box.obj")
    with pytest.raises(InputError, match=r"up axis is unknown.*--up"):
        open_site(folder / "box.obj")
    assert open_site(folder / "box.obj", "y").bounds[1].tolist() == [20, 30, 25]


def test_damage_anywhere_in_a_gltf_is_an_input_error(folder):
    path = yard.write_gltf(folder / "yard.gltf")
    tree = json.loads(path.read_text())
    for key in tree:
        for wrong in None, [], [{}], "text":
            path.write_text(json.dumps(tree | {key: wrong}))
            try:
                assert conversion.convert(path, None, parts.Sources()).triangles
            except InputError as error:
                assert "yard.gltf" in str(error)
