from contextlib import ExitStack, closing

import pytest

from sim_bridge.remote import stand_ins


@pytest.fixture
def opened():
    """Closes what it is given when the test ends."""
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture(params=["AirSim", "Cosys", "UnrealCv"])
def kind(request):
    return getattr(stand_ins, request.param)
