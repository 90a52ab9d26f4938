import pytest

from policy.safety.airfield import Airfield
from ros_helpers import Probe


@pytest.fixture(scope="module")
def airfield(module_ros_domain, tmp_path_factory):
    with Probe() as probe, Airfield(probe, tmp_path_factory.mktemp("airfield")) as airfield:
        airfield.start("policy", "follower")
        yield airfield


@pytest.fixture
def hovering(airfield):
    airfield.hover()
    return airfield
