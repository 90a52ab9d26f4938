"""A parameter file does what it says or is refused, and an explicit option wins over it."""

import pytest

from xfly_core.errors import InputError
from xfly_core.ros.parameters import declare
from xfly_policy.commands.fly import Fly
from xfly_policy.follower.settings import FollowerSettings
from xfly_policy.graph import Graph


def file_with(tmp_path, **sections):
    lines = [f"{pattern}: {{ros__parameters: {{{values}}}}}" for pattern, values in sections.items()]
    (tmp_path / "parameters.yaml").write_text("\n".join(lines))
    return str(tmp_path / "parameters.yaml")


@pytest.mark.parametrize("pattern", ["/**", "/**/follower", "/uav/follower", "/*/follower"])
def test_an_option_wins_over_the_file_and_the_file_over_a_default(probe, tmp_path, pattern):
    file = file_with(tmp_path, **{pattern: "cruise_speed: 15, enabled: false, use_sim_time: false"})
    for option, speed in [(2.0, 2), (5.0, 5), (None, 15)]:
        follower = Fly(cruise_speed=option, params_file=file, namespace="uav").graph().nodes()[1]
        node = probe.add_node("follower", cli_args=follower.arguments())
        settings = declare(node, FollowerSettings)
        assert settings.cruise_speed == node.get_parameter("cruise_speed").value == speed
        assert not settings.enabled and node.get_parameter("use_sim_time").value


@pytest.mark.parametrize(
    ("pattern", "values", "words"),
    [
        ("/**/follower_node", "fence_radius: 30", r"must be named `/\*\*/follower`"),
        ("/**/folower", "enabled: true", r"must be named `/\*\*/follower`"),
        ("/**/policy_node", "k: 4", r"must be named `/\*\*/policy`"),
        ("/other/follower", "fence_radius: 30", "does not reach /uav/follower"),
        ("follower", "fence_radius: 30", "does not reach /uav/follower"),
        ("/*", "fence_radius: 30", "does not reach /uav/follower"),
        ("/uav", "fence_radius: 30", "does not reach /uav/follower"),
        ("/**", "fence_raduis: 30", "none of X-Fly's nodes has; did you mean fence_radius"),
        ("/**/policy", "fence_radius: 30", "which the policy does not have"),
        ("/**/follower", "fence: {radius: 30}", "sets fence, which the follower does not have"),
        ("/**/mavlink", "system_id: 2", r"must be named `/\*\*/link`"),
        ("/**/follower", "fence_radius: 30, fence_radius: 300", "`fence_radius` again on line 1"),
        ("/**/follower", "fence_radius: ", "gives fence_radius no value"),
        ("/**/bridge", "wnid: 3", "did you mean wind"),
    ],
)
def test_what_would_not_reach_its_node_is_refused(tmp_path, pattern, values, words):
    with pytest.raises(InputError, match=words):
        Graph(params_file=file_with(tmp_path, **{pattern: values}), namespace="uav").nodes()


def test_a_file_may_also_serve_other_programs_and_other_drones(tmp_path):
    sections = {
        "/**": "use_sim_time: false, checkpoint: mine",
        "/**/camera": "device: /dev/video0, enabled: true",
        "/uav/follower": "fence_radius: 30",
        "/other/follower": "fence_radius: 50",
    }
    assert Graph(autopilot="mavros", params_file=file_with(tmp_path, **sections), namespace="uav").nodes()
