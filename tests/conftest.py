import fcntl
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

DOMAINS = range(20, 70)  # below the ports that Linux hands out, and clear of the ids that people pick

# Threads that spin while they wait make training many times slower beside a test's other processes.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@contextmanager
def own_domain():
    """A ROS domain on this host alone, which no other test run holds, for the processes started meanwhile."""
    for domain in DOMAINS:
        with Path(tempfile.gettempdir(), f"xfly-domain-{os.getuid()}-{domain}.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("ROS_DOMAIN_ID", str(domain))
                patch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
                if os.environ.get("ROS_DISTRO") == "humble":  # it predates the discovery range
                    patch.setenv("ROS_LOCALHOST_ONLY", "1")
                yield domain
            return
    pytest.fail("every ROS domain is in use")


@pytest.fixture
def ros_domain():
    with own_domain() as domain:
        yield domain


@pytest.fixture(scope="module")
def module_ros_domain():
    """For processes that the tests of one file share."""
    with own_domain() as domain:
        yield domain


@pytest.fixture
def probe(ros_domain):
    from ros_helpers import Probe

    with Probe() as probe:
        yield probe
