"""The MAVLink conversation, with a stand-in autopilot on loopback."""

import math
import os
import random
import socket
import tty
from types import SimpleNamespace

import numpy as np
import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from policy.autopilot.stand_in import OBEYING, PILOTED, TICK, StandIn, free_port
from xfly_core.errors import InputError
from xfly_core.missions import SECOND, Reference
from xfly_policy.autopilot.frames import Target
from xfly_policy.autopilot.mavlink import ARDUPILOT, PX4, MavlinkLink
from xfly_policy.autopilot.ports import Address, Connection
from xfly_policy.autopilot.settings import LinkSettings

EPOCH = 1_800_000_000 * SECOND
EASTWARD = Reference(
    "mission", np.array([10.0, 20, 30, 0]), np.array([5.0, 0, 1, 0.5]), np.array([0, 2.0, 0])
)
each_firmware = pytest.mark.parametrize("firmware", [PX4, ARDUPILOT], ids=["px4", "ardupilot"])


class Bench:
    """A link and its autopilots, in step."""

    def __init__(self, firmware=PX4, simulated=True, ends=None, **settings):
        self.port = free_port()
        ours, theirs = ends or (f"udpin:127.0.0.1:{self.port}", f"udpout:127.0.0.1:{self.port}")
        self.connection = Connection(ours)
        self.link = MavlinkLink(LinkSettings(**settings), self.connection)
        self.autopilot = StandIn(theirs() if callable(theirs) else theirs, firmware, simulated=simulated)
        self.running = [self.autopilot]
        self.now, self.estimates = EPOCH, []

    def run(self, seconds):
        self.estimates = []
        for _ in range(round(seconds / TICK)):
            self.now += round(TICK * SECOND)
            for autopilot in self.running:
                autopilot.step()
            if estimate := self.link.exchange(self.now, self.now / SECOND):
                self.estimates.append(estimate)
        return self

    def passes_setpoints(self):
        before = len(self.autopilot.setpoints)
        self.link.send(Target.from_reference(EASTWARD))
        self.run(0.1)
        return len(self.autopilot.setpoints) > before


@each_firmware
def test_it_asks_for_the_pose_rate_and_converts_frames_and_time(firmware):
    bench = Bench(firmware).run(3)
    bench.autopilot.angles = (0.1, 0.2, math.radians(30))  # right side down, nose up, east of north
    last = bench.run(1).estimates[-1]
    assert len(bench.estimates) == 50
    np.testing.assert_allclose(
        [*last.pose, last.pitch, last.roll], [2, 1, 30, math.pi / 3, -0.2, 0.1], atol=1e-6
    )
    assert abs(last.stamp - bench.now) <= TICK * SECOND
    assert (bench.link.state.mode, bench.link.state.reason) == (
        "OFFBOARD" if firmware == PX4 else "GUIDED",
        "",
    )


@each_firmware
def test_a_setpoint_arrives_in_ned_with_its_feed_forward(firmware):
    bench = Bench(firmware).run(3)
    assert bench.passes_setpoints()
    (sent,) = bench.autopilot.setpoints
    assert (sent.target_system, sent.coordinate_frame, sent.type_mask) == (7, mavlink.MAV_FRAME_LOCAL_NED, 0)
    numbers = [getattr(sent, name) for name in "x y z vx vy vz afx afy afz yaw yaw_rate".split()]  # noqa: SIM905
    np.testing.assert_allclose(numbers, [20, 10, -30, 0, 5, -1, 2, 0, 0, math.pi / 2, -0.5], atol=1e-6)


@each_firmware
@pytest.mark.parametrize("name", ["takeover", "disarmed", "landed"])
def test_a_loss_of_control_is_known_at_once_and_only_px4_is_still_streamed_to(firmware, name):
    bench = Bench(firmware).run(3.1)
    change = {
        "takeover": ("mode", PILOTED[firmware]),
        "disarmed": ("armed", False),
        "landed": ("landed_state", mavlink.MAV_LANDED_STATE_TAKEOFF),
    }
    setattr(bench.autopilot, *change[name])
    assert bench.run(0.2).link.state.reason.name == name
    assert bench.passes_setpoints() == (firmware == PX4)


@each_firmware
def test_it_never_arms_or_changes_mode(firmware):
    bench, chance = Bench(firmware, sitl=True), random.Random(0)
    for _ in range(20):
        bench.autopilot.mode = chance.choice([OBEYING, PILOTED])[firmware]
        bench.autopilot.armed = chance.random() < 0.7
        bench.run(0.3).passes_setpoints()
    said = {getattr(message, "command", message.get_type()) for message in bench.autopilot.received}
    questions = {mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAV_CMD_SET_MESSAGE_INTERVAL}
    assert said == {"HEARTBEAT", "TIMESYNC", "SET_POSITION_TARGET_LOCAL_NED", *questions}


def test_an_estimator_reset_is_counted():
    bench = Bench().run(3)
    bench.autopilot.resets = 255
    assert bench.run(0.04).link.state.resets == 1


def test_old_poses_keep_their_age():
    bench = Bench()
    bench.autopilot.pose_delay = 2.0
    assert (bench.run(3).now - bench.estimates[-1].stamp) / SECOND == pytest.approx(2, abs=0.03)


@each_firmware
def test_silence_is_named_and_a_reboot_is_outlived(firmware):
    bench = Bench(firmware).run(3)
    bench.running = []
    assert bench.run(3).link.state.reason.name == "link_silent"
    bench.autopilot.connection.read()
    bench.autopilot.reboot()
    bench.running = [bench.autopilot]
    assert len(bench.run(3).run(1).estimates) == 50
    assert abs(bench.estimates[-1].stamp - bench.now) <= TICK * SECOND
    assert not bench.link.state.reason


@each_firmware
@pytest.mark.parametrize("simulated", [True, False])
def test_with_sitl_only_a_simulated_autopilot_is_flown(firmware, simulated):
    bench = Bench(firmware, simulated, sitl=True).run(3)
    assert bench.passes_setpoints() == simulated
    assert bench.link.state.reason.name == ("" if simulated else "link_refused")


def test_an_aeroplane_is_refused():
    bench = Bench(ARDUPILOT)
    bench.autopilot.kind = mavlink.MAV_TYPE_FIXED_WING  # where mode 4 is ACRO
    assert bench.run(3).link.state.reason.name == "link_refused"
    assert not bench.passes_setpoints()


@pytest.mark.parametrize("system_id", [0, 7])
def test_of_two_vehicles_on_a_link_only_a_named_one_is_flown(system_id):
    bench = Bench(system_id=system_id)
    other = StandIn(f"udpout:127.0.0.1:{bench.port}", system=3)
    other.position += 100
    other.periods[mavlink.MAVLINK_MSG_ID_ODOMETRY] = 1
    bench.running = [bench.autopilot, other]
    bench.run(3)
    assert bench.passes_setpoints() == bool(system_id)
    assert other.position.tolist() == [101, 102, 70]
    if system_id:
        assert {tuple(estimate.pose[:3]) for estimate in bench.estimates} == {(10, 20, 30)}
    else:
        assert "system_id" in bench.link.state.reason


def test_noise_and_other_components_are_passed_over():
    bench = Bench().run(3)
    gimbal = mavlink.MAVLink(bench.autopilot.connection, 7, mavlink.MAV_COMP_ID_GIMBAL)
    gimbal.heartbeat_send(mavlink.MAV_TYPE_GIMBAL, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0)
    bench.autopilot.connection.write(random.Random(0).randbytes(3000))
    assert len(bench.run(0.5).run(1).estimates) == 50
    assert not bench.link.state.reason


def test_it_speaks_first_with_udpout():
    port = free_port()
    assert Bench(ends=(f"udpout:127.0.0.1:{port}", f"udpin:127.0.0.1:{port}")).run(4).passes_setpoints()


def test_a_serial_line_carries_it_and_may_be_pulled():
    far_end, device = os.openpty()
    tty.setraw(far_end)
    os.set_blocking(far_end, False)
    with open(far_end, "r+b", buffering=0) as line:  # noqa: PTH123
        wire = SimpleNamespace(read=lambda: line.read(65536) or b"", write=line.write)
        bench = Bench(ends=(f"{os.ttyname(device)}:57600", wire))
        assert any(bench.run(1).passes_setpoints() for _ in range(60))  # the kernel passes bytes on later
    os.close(device)
    bench.running = []
    assert bench.run(3).link.state.reason.name == "link_silent"


def test_tcp_is_connected_anew_when_it_was_closed():
    with socket.create_server(("127.0.0.1", 0)) as server:
        connection = Connection(f"tcp:127.0.0.1:{server.getsockname()[1]}")
        server.accept()[0].close()
        assert connection.read() == b""
        connection.reopen_if_lost()
        with server.accept()[0] as peer:
            connection.write(b"again")
            assert peer.recv(10) == b"again"
        connection.close()


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("udpin:127.0.0.1:14540", ("udpin", "127.0.0.1", 14540)),
        ("/dev/ttyACM0", ("serial", "/dev/ttyACM0", 921600)),
        ("/dev/ttyAMA0,57600", ("serial", "/dev/ttyAMA0", 57600)),
        ("/dev/serial/by-path/pci-0:1:1.0:115200", ("serial", "/dev/serial/by-path/pci-0:1:1.0", 115200)),
    ],
)
def test_addresses(text, address):
    assert Address.parse(text) == Address(*address)


@pytest.mark.parametrize("text", ["", "14540", "udp://:14540", "udpin:127.0.0.1:99999", "flight.tlog"])
def test_a_bad_address_is_refused_by_name(text):
    with pytest.raises(InputError, match="link"):
        Connection(text)


def test_a_missing_device_and_a_port_in_use_are_refused_by_name(tmp_path):
    taken = Connection(f"udpin:127.0.0.1:{free_port()}")
    for text in (taken.name, str(tmp_path / "ttyUSB0")):
        with pytest.raises(InputError, match="cannot open the link"):
            Connection(text)
