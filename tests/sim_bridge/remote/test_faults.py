"""Servers that lag, hang and die."""

import socket
import threading
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from sim_bridge.remote.scenery import errors, simulator_on, views_of
from sim_bridge.remote.stand_ins import CITY, AirSim, UnrealCv
from xfly_core.errors import InputError
from xfly_sim_bridge.remote.airsim import AirSimConnection
from xfly_sim_bridge.remote.endpoints import Endpoint
from xfly_sim_bridge.remote.pool import TRIAL_VIEWS, RemoteSimulator
from xfly_sim_bridge.remote.unrealcv import UnrealCvConnection

VIEWS = views_of(6, (224, 224))
CONNECTIONS = {"airsim": AirSimConnection, "unrealcv": UnrealCvConnection}
both_protocols = pytest.mark.parametrize("protocol", [AirSim, UnrealCv])


@pytest.fixture(scope="module", autouse=True)
def _renderer_compiled():
    server = UnrealCv()
    server.draw((0, 0, 100), 0, 0, 0, 90, (8, 8))
    server.close()


def impatient(*servers):
    endpoints = [Endpoint(server.scene, "127.0.0.1", server.port) for server in servers]
    return RemoteSimulator(CONNECTIONS[servers[0].sim], endpoints, timeout=1.5)


def assert_all_right(simulator, views=VIEWS):
    frames = simulator.render(views)
    assert not frames.failed.any()
    assert errors(frames, views).max() < 0.02


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def meet_at_the_next_picture(servers):
    """Hold each server at its next picture until all have one, so that each must take a view."""
    wait_until(lambda: all(server.pictures >= len(TRIAL_VIEWS) for server in servers))
    together = threading.Barrier(len(servers), timeout=30)
    for server in servers:
        server.meeting = together
    return together


def test_stale_and_empty_frames_are_asked_for_again(kind, opened, caplog):
    server = opened(kind())
    simulator = opened(simulator_on(server))
    server.faults.extend([None, "stale", None, "empty", None, "stale", "empty", "stale", "stale", None])
    assert_all_right(simulator)
    assert not server.faults
    assert not caplog.records  # no reconnection was needed


@both_protocols
def test_a_stale_frame_is_noticed_after_a_step_as_small_as_live_flight_takes(protocol, opened):
    server = opened(protocol())
    simulator = opened(simulator_on(server))
    server.faults.extend([None, "stale"])
    poses = np.array([[900, 900, 130, 0], [900, 900.3, 130, 0]])
    assert_all_right(simulator, replace(views_of(2, (224, 224)), poses=poses))


def test_hovering_is_not_stale(kind, opened):
    views = replace(VIEWS, poses=VIEWS.poses[[0, 0, 0, 1, 1, 1]])
    views.poses[2, 0] += 1e-6
    assert_all_right(opened(simulator_on(opened(kind()))), views)


@both_protocols
@pytest.mark.parametrize("fault", ["hang", "drop"])
def test_a_lost_request_is_made_again_on_a_new_connection(protocol, fault, opened, caplog):
    server = opened(protocol())
    simulator = opened(impatient(server))
    server.faults.extend([None, fault])
    assert_all_right(simulator)
    assert f"simulator {server.endpoint} failed, reconnecting" in caplog.text


def test_later_commands_follow_unrealcv_to_its_unix_socket_and_spawn_no_more_cameras(opened):
    server = opened(UnrealCv())
    for _ in range(3):
        with closing(simulator_on(server)) as simulator:
            assert_all_right(simulator)
    assert (server.clients, len(server.cameras)) == (3, 2)


def test_bad_pictures_and_a_lost_camera_do_not_cost_the_one_connection(opened):
    server = opened(UnrealCv())
    simulator = opened(simulator_on(server))
    server.faults.extend(["empty"] * 10)
    assert_all_right(simulator)
    server.cameras.pop()
    assert_all_right(simulator)
    assert server.clients == 1


def test_an_unrealcv_that_is_taken_says_so(opened):
    server = opened(UnrealCv())
    opened(simulator_on(server))
    with pytest.raises(ConnectionError, match="only one over TCP"):
        UnrealCvConnection(Endpoint(None, "127.0.0.1", server.port), timeout=0.2)


@both_protocols
@pytest.mark.parametrize("fault", ["die", "stale"])
def test_the_other_endpoints_of_a_scene_take_over(protocol, fault, opened):
    servers = [opened(protocol()) for _ in range(3)]
    simulator = opened(simulator_on(*servers))
    meet_at_the_next_picture(servers)
    servers[0].lasting_fault = servers[1].lasting_fault = fault
    assert_all_right(simulator)


@pytest.mark.parametrize(
    ("protocol", "fault"), [(AirSim, "die"), (AirSim, "empty"), (UnrealCv, "hang"), (UnrealCv, "stale")]
)
def test_a_broken_server_costs_only_its_own_scene_and_only_until_it_is_back(protocol, fault, opened):
    good, broken = opened(protocol()), opened(protocol(scene="city_grid_2"))
    simulator = opened(impatient(good, broken))
    views = views_of(6, (224, 224), scenes=(CITY, broken.scene))
    assert_all_right(simulator, views)
    broken.lasting_fault = fault
    frames = simulator.render(views)
    assert frames.failed.tolist() == [False, True] * 3
    assert errors(frames, views)[::2].max() < 0.02

    broken.lasting_fault = None
    if fault == "die":
        opened(protocol(scene=broken.scene, port=broken.port))
    wait_until(lambda: not simulator.render(views).failed.any())
    assert_all_right(simulator, views)


def test_a_view_that_always_breaks_the_server_fails_alone(opened):
    server = opened(UnrealCv())
    simulator = opened(simulator_on(server))
    server.faults.extend([None, "drop", None, None, "drop", None, None, "drop"])  # two trial views between
    assert simulator.render(VIEWS).failed.tolist() == [False, True, False, False, False, False]


@both_protocols
def test_endpoints_render_at_the_same_time(protocol, opened):
    servers = [opened(protocol()) for _ in range(4)]
    simulator = opened(simulator_on(*servers))
    together = meet_at_the_next_picture(servers)
    assert_all_right(simulator, views_of(4, (224, 224)))
    assert not together.broken


@pytest.mark.parametrize("sim", CONNECTIONS)
def test_with_no_server_at_all_the_endpoint_is_named(sim):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        with pytest.raises(InputError, match=f"no simulator gives frames. 127.0.0.1:{port}: "):
            RemoteSimulator(CONNECTIONS[sim], [Endpoint(None, "127.0.0.1", port)])
