"""What the official clients send, and what comes back as frames."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from sim_bridge.remote.scenery import errors, simulator_on, views_of
from sim_bridge.remote.stand_ins import CITY, AirSim, Cosys, FourChannelAirSim, UnrealCv
from xfly_core.errors import InputError
from xfly_core.options import World
from xfly_sim_bridge.remote.endpoints import Endpoint, parse_endpoints
from xfly_sim_bridge.worlds import open_simulator

SIZE = 224, 224


def test_frames_are_those_of_the_embedded_city(kind, opened):
    simulator = opened(simulator_on(opened(kind())))
    views = replace(views_of(4, SIZE), fov=np.array([90.0, 60, 110, 90]))
    frames = simulator.render(views)
    assert (frames.rgb.shape, frames.rgb.dtype, frames.failed.any()) == ((4, 224, 224, 3), np.uint8, False)
    assert errors(frames, views).max() < 0.02
    assert not simulator.collides([CITY], np.array([[[900, 900, 50], [900, 900, -50]]])).any()


def test_a_fourth_channel_is_dropped(opened):
    views = views_of(1, SIZE)
    assert errors(opened(simulator_on(opened(FourChannelAirSim()))).render(views), views) < 0.02


def test_pitch_and_roll_tilt_the_camera_and_airsims_mount_with_it(kind, opened):
    views = views_of(1, SIZE, pitch=-45, roll=10)
    views.poses[0, 3] = 0
    frames = opened(simulator_on(opened(kind()))).render(views)
    if kind is not UnrealCv:
        level = np.cos(np.radians(10)) * np.sqrt(0.5)
        views.poses[0, :3] += -level, np.sin(np.radians(10)), 1 - level
    assert errors(frames, views) < 0.02


@pytest.mark.parametrize(("sensor", "aspect"), [((640, 360), 16 / 9), ((640, 360), 1), ((360, 480), 16 / 9)])
def test_any_airsim_sensor_shows_the_view_asked_for(opened, sensor, aspect):
    views = views_of(2, aspect=aspect)
    frames = opened(simulator_on(opened(AirSim(size=sensor)))).render(views)
    right = errors(frames, views)
    for wrong in (replace(views, aspect=aspect * 1.1), replace(views, fov=views.fov - 4)):
        assert (right < 0.8 * errors(frames, wrong)).all()


@pytest.mark.parametrize("fork", [AirSim, Cosys])
def test_airsim_is_sent_what_openfly_sends(opened, fork):
    server = opened(fork())
    views = replace(views_of(1, pitch=-45), poses=np.array([[10, 20, 30, np.pi / 2]]))
    opened(simulator_on(server)).render(views)
    (move, velocity), (teleport, (pose, ignore_collision, vehicle)), (capture, _) = server.calls[-3:]
    assert (move, teleport, capture) == ("moveByVelocityBodyFrame", "simSetVehiclePose", "simGetImages")
    assert (velocity[:3], ignore_collision, vehicle) == ([0, 0, 0], True, "")
    assert pose["position"] == {"x_val": 10, "y_val": -20, "z_val": -30}
    turn = {"w_val": 0.6533, "x_val": -0.2706, "y_val": -0.2706, "z_val": -0.6533}
    assert pose["orientation"] == pytest.approx(turn, abs=1e-4)


def test_unreal_is_sent_what_openfly_sends(opened):
    server = opened(UnrealCv())
    views = replace(views_of(1, aspect=16 / 9, pitch=-45), poses=np.array([[1e-8, 20, 30, np.pi / 2]]))
    frames = opened(simulator_on(server)).render(views)
    player, camera = server.cameras
    assert player["location"] == camera["location"] == [1e-6, -2000, 3000]
    assert player["rotation"] == camera["rotation"] == [-45, -90, 0]
    assert (camera["size"], server.calls[-1]) == ([1920, 1080], "vget /camera/1/lit png")
    assert (frames.rgb.shape, frames.failed.tolist()) == ((1, 64, 64, 3), [False])


def test_each_scene_is_drawn_by_its_own_endpoints(kind, opened):
    scenes = CITY, "city_grid_2"
    servers = [opened(kind(scene=scene, delay=0.02)) for scene in (*scenes, CITY)]
    endpoints = tuple(f"{server.scene}={server.endpoint}" for server in servers)
    simulator = opened(open_simulator(World(sim=kind.sim, endpoints=endpoints)))
    views = views_of(8, SIZE, scenes=scenes)
    assert errors(simulator.render(views), views).max() < 0.02


def test_an_endpoint_without_a_scene_never_stands_for_two(opened):
    simulator = opened(simulator_on(opened(UnrealCv())))
    simulator.render(views_of(1))
    with pytest.raises(InputError, match="no endpoint is named for other;"):
        simulator.render(views_of(1, scenes=("other",)))


def test_scenes_without_a_server_are_refused_before_any_is_contacted(opened):
    server = opened(UnrealCv())
    with pytest.raises(InputError, match="no endpoint is named for a, b;"):
        open_simulator(World(sim="unrealcv", endpoints=(server.endpoint,)), scenes=["b", "a", "b"])
    assert not server.calls


def test_each_rank_has_its_own_servers(opened, monkeypatch):
    servers = [opened(UnrealCv()) for _ in range(2)]
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    opened(simulator_on(*servers)).render(views_of(4))
    assert [server.pictures > 0 for server in servers] == [False, True]
    with pytest.raises(InputError, match="2 ranks need an endpoint each"):
        simulator_on(servers[0])


def test_a_pose_that_is_not_finite_fails_alone(opened):
    views = views_of(3)
    views.poses[1, 2] = np.nan
    assert opened(simulator_on(opened(UnrealCv()))).render(views).failed.tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"camera": "front"}, "no camera `front_custom`"), ({"mount": (0, 0, 0)}, "1 m below the body")],
)
def test_other_airsim_settings_are_named(opened, settings, cause):
    with pytest.raises(InputError, match=cause):
        simulator_on(opened(AirSim(**settings)))


def test_a_missing_client_is_named(opened, monkeypatch):
    monkeypatch.setitem(sys.modules, "cosysairsim", None)
    with pytest.raises(InputError, match="needs the module 'cosysairsim'"):
        simulator_on(opened(Cosys()))


def test_endpoints_are_read_as_people_write_them():
    assert parse_endpoints(["env_airsim_16=rig-1.lan:41451, localhost:9000", "[::1]:80"]) == [
        Endpoint("env_airsim_16", "rig-1.lan", 41451),
        Endpoint(None, "localhost", 9000),
        Endpoint(None, "::1", 80),
    ]


@pytest.mark.parametrize("text", ["host", "41451", "host:0", "host:70000", "=host:1", "a=h:1 b=h:1", ","])
def test_bad_endpoints_are_refused(text):
    with pytest.raises(InputError, match="endpoint"):
        parse_endpoints([text])


def test_endpoints_are_not_ignored_when_the_simulator_is_left_out():
    with pytest.raises(InputError, match="--endpoints needs --sim"):
        open_simulator(World(endpoints=("host:1",)))
