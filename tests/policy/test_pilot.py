"""One way from observation to motion: the node's batch of one, a rollout and training windows agree."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from policy.backbones.conftest import CPU, DECODER, TOWER
from training.evaluation.steady import AHEAD, route, steady_policy
from training.grpo.toys import NETWORK
from xfly_core.errors import InputError
from xfly_core.geometry import poses_after
from xfly_policy.backbones import load_backbone
from xfly_policy.backbones.vlm import Vlm
from xfly_policy.config import ENCODERS, BackboneConfig, PolicyConfig
from xfly_policy.pilot import Pilot
from xfly_policy.policy import Policy
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator
from xfly_sim_bridge.embedded.splits import make_tasks
from xfly_sim_bridge.simulator import Views
from xfly_training.bench.random_qwen import random_qwen
from xfly_training.data.batches import Batch, observe
from xfly_training.data.samples import Routes, Samples
from xfly_training.data.simulated import SimulatedSource
from xfly_training.rollout.flying import fly

SEEDS = np.array([11, 12, 13])


class SteadyCity(EmbeddedSimulator):
    """In one light, with nothing to hit. Poses are rounded, so that no last bit moves an edge by a pixel."""

    def render(self, views):
        poses = (views.poses * [0.25, 0.25, 0.25, 4]).round() / [0.25, 0.25, 0.25, 4]
        return super().render(replace(views, poses=poses, light=0 * views.light))

    def collides(self, scenes, paths):
        return np.zeros((len(paths), paths.shape[1] - 1), bool)


@pytest.fixture(scope="module")
def city():
    return SteadyCity()


@pytest.fixture(scope="module")
def tasks():
    return make_tasks("val", 3, 0, scene="city_grid_100")


@pytest.fixture(scope="module", params=["encoders", "vlm"])
def policy(request):
    """Small and untrained, but with every weight at work. It drifts ahead."""
    if request.param == "encoders":
        frozen, network = (
            replace(ENCODERS, image_size=32),
            replace(NETWORK, queries=0, text_blocks=1, trail=True),
        )
        backbone = load_backbone(frozen, CPU)
    else:
        frozen, network = BackboneConfig(image_size=32, layer=3, keyframes=2), NETWORK
        backbone = Vlm(frozen, CPU, random_qwen(CPU, torch.float32, DECODER, TOWER))
    torch.manual_seed(0)
    policy = Policy(PolicyConfig(frozen, network, (3.0, 1.0, 0.2, 0.05), noise_scale=0.5), backbone=backbone)
    for weight in policy.network.requires_grad_(False).parameters():
        weight += 0.2 * torch.randn_like(weight)
    policy.network.controller.out.bias[0] += 1
    return policy


def look(policy, city, task, pose):
    views = Views.through([task.camera], [task.scene], pose[None], SEEDS[:1], policy.frame_size(task.camera))
    return policy.prepare(city.render(views).rgb, task.camera)


def rollout(policy, city, tasks, k):
    """The first flight leaves the batch early. The others go on until a keyframe has been forgotten."""
    return fly(policy, city, tasks, SEEDS, k, lambda _, rows, depth: depth * k >= np.where(rows, 40, 16))


@pytest.mark.parametrize("k", [8, 5])
def test_a_batch_of_one_flies_as_a_rollout_does(policy, city, tasks, k):
    flights = rollout(policy, city, tasks, k)
    for row, task in enumerate(tasks):
        flight = flights.flight(row)
        pilot = Pilot(policy, [task.instruction], task.start[None], [SEEDS[row]], k)
        for step, probability in zip(flight.anchors, flight.stop_probability, strict=True):
            decision = pilot.decide(look(policy, city, task, flight.track[step]))
            executed = flight.track[step + 1 : step + 1 + k]
            assert_allclose(decision.poses[0, : len(executed)], executed, atol=1e-3)
            assert decision.stop_probability[0] == pytest.approx(probability, abs=1e-5)
            pilot.advance(executed[None])


@pytest.mark.parametrize("k", [8, 4])
def test_training_windows_show_the_network_what_a_rollout_did(policy, city, tasks, k, monkeypatch):
    monkeypatch.setattr(policy, "config", replace(policy.config, noise_scale=0.0))
    flights = rollout(policy, city, tasks, k)
    rows, depths = np.nonzero(flights.made)
    nothing = np.zeros((len(rows), 8, 4)), np.zeros(len(rows), bool)
    lessons = Samples(Routes(tasks), flights.tracks, rows, k * depths, *nothing)
    windows = SimulatedSource(lessons, city, policy, varied=False).draw([0], contexts=12, windows=2)
    with torch.no_grad():
        fused, controller = policy.network(observe(policy, windows)), policy.network.controller
        logits = policy.network.stop_logit(fused)
        chunks = controller.sample(torch.zeros(24, 8, 4), controller.key_values(fused.tokens)).numpy()

    assert windows.steps.max() >= 32
    instructions = [task.instruction for task in tasks]
    for index, step in enumerate(windows.steps):
        row = instructions.index(windows.instructions[index // 2])
        track = flights.flight(row).track
        assert logits[index] == pytest.approx(flights.stop_logit[row, step // k], abs=2e-5)
        poses = poses_after(track[step], chunks[index] * policy.config.control_scale)
        executed = track[step + 1 : step + 1 + k]
        assert_allclose(poses[: len(executed)], executed, atol=1e-3)


def test_a_decision_depends_on_the_words_the_frame_the_executed_poses_and_the_seed(policy, city, tasks):
    def decide(words=0, frame=0, executed=AHEAD, seed=0):
        pilot = Pilot(policy, [tasks[words].instruction], np.zeros((1, 4)), [seed])
        pilot.decide(look(policy, city, tasks[0], tasks[0].start))
        pilot.advance(route([executed] * 8)[None, 1:])
        return pilot.decide(look(policy, city, tasks[frame], tasks[frame].start))

    usual = decide()
    assert np.array_equal(decide().controls, usual.controls)
    for other in decide(words=1), decide(frame=1), decide(executed=[2, 1, 0, 0]):
        assert abs(other.stop_logit - usual.stop_logit) > 2e-4  # ten times what the tests above allow
    reseeded = decide(seed=1)
    assert np.abs(reseeded.controls - usual.controls).max() > 0.1
    assert reseeded.stop_logit == usual.stop_logit  # the sampled chunk is no input of STOP


@pytest.mark.parametrize(("text", "cause"), [(" \n", "is empty"), ("go " * 500, "the limit is 400 tokens")])
def test_an_empty_or_endless_instruction_is_refused(policy, text, cause):
    with pytest.raises(InputError, match=cause):
        Pilot(policy, ["Fly", text], np.zeros((2, 4)), [0, 1])


@pytest.mark.parametrize(
    ("chance", "stops"), [(0.99, [0, 1, 1, 1]), (0.3, [0, 0, 1, 1]), (0.2, [0, 0, 0, 0])]
)
def test_stop_comes_once_its_chances_add_up_to_a_half_and_never_first(chance, stops):
    policy = steady_policy(stop_logit=np.log(chance / (1 - chance)))
    pilot, decisions = Pilot(policy, ["Fly"], np.zeros((1, 4)), [0]), []
    for _ in stops:
        decisions.append(pilot.decide(policy.prepare(np.zeros((1, 2, 2, 3), np.uint8))))
        pilot.advance(decisions[-1].poses)
    assert [decision.stop_probability[0] for decision in decisions] == pytest.approx([0] + [chance] * 3)
    assert [decision.stop[0] for decision in decisions] == stops


def test_a_chunk_starts_from_the_pose_that_was_reached_however_few_controls_were_flown():
    policy = steady_policy()
    pilot = Pilot(policy, ["Fly"], np.zeros((1, 4)), [0])
    pilot.advance(np.array([[[2, 1, 0, 0], [5, 2, 1, np.pi / 2]]]))
    decision = pilot.decide(policy.prepare(np.zeros((1, 2, 2, 3), np.uint8)))
    assert_allclose(decision.poses[0, [0, 7]], [[5, 5, 1, np.pi / 2], [5, 26, 1, np.pi / 2]], atol=1e-4)


def test_what_only_training_works_out_changes_no_decision(policy):
    network = Policy(
        replace(policy.config, network=replace(policy.config.network, blocks=2, dropout=0.0)),
        backbone=policy.backbone,
    ).network
    steps, track = np.array([0, 5]), poses_after(np.zeros(4), np.ones((8, 4)))
    images = torch.randint(256, (2, 32, 32, 3), dtype=torch.uint8)
    keyframes = images[:, None].expand(-1, 2, -1, -1, -1) if policy.config.backbone.keyframes else None
    windows = Batch(["Go.", "Turn left."], keyframes, images, np.stack([track] * 2), steps, None, None)
    fast, slow, motion = observe(policy, windows)
    trained, flown = (network.train(mode).encode(fast, network.read(slow), motion) for mode in (True, False))
    assert flown.patches is None and (trained.patches is None) == bool(network.frame_bank)
    torch.testing.assert_close(flown.tokens, trained.tokens)
