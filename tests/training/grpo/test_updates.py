"""Rollouts and their gradient, with and without keyframes."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.distributions import Bernoulli, kl_divergence

from training.grpo.toys import Corridor, task_ahead, toy_material, toy_policy
from xfly_core.geometry import controls_between
from xfly_policy.model.motion import keyframe_steps
from xfly_sim_bridge.simulator import Views
from xfly_training.data.batches import Batch, observe
from xfly_training.engine.run_dir import RunDir
from xfly_training.grpo.calibration import best_calibration, calibrate_stop
from xfly_training.grpo.credit import advantages, assign_credit, rank_loss, rank_pairs
from xfly_training.grpo.groups import fly_groups, solver
from xfly_training.grpo.loop import Trainer, train_grpo
from xfly_training.grpo.replay import Replay
from xfly_training.grpo.rewards import returns_to_go, rewards_of
from xfly_training.grpo.settings import Grpo, Selection
from xfly_training.grpo.transitions import Transitions
from xfly_training.imitation.trainer import Fit
from xfly_training.metrics import score
from xfly_training.rollout.flight import route_seeds
from xfly_training.rollout.flying import fly

PAPER = Grpo()
QUICK = Grpo(tasks=1, attempts=64, overriding=16, fit=Fit(steps=8, rate=3e-2, shard=256, warm_up=0, decay=0))
TASKS = [task_ahead(metres) for metres in (48, 72, 99, 51)]


def explore(policy, settings=PAPER, simulator=None, tasks=TASKS):
    transitions = Transitions(settings.exploration, 6, policy.device)
    rng, solve = np.random.default_rng(2), solver(policy, transitions)
    groups, readings = fly_groups(policy, simulator or Corridor(), tasks, settings, transitions, rng, solve)
    return groups, readings, transitions


def take_gradient(network):
    gradient = torch.cat(
        [(torch.zeros_like(p) if p.grad is None else p.grad).ravel() for p in network.parameters()]
    )
    network.zero_grad()
    return gradient


def perceived_anew(policy, flights, attempts, steps):
    """The supervised path: from frames that are rendered and encoded again."""

    def frames(at):
        poses = flights.tracks[attempts[:, None], at].reshape(-1, 4)
        views = Views.through([TASKS[0].camera], [], poses, None, (2, 2))
        return torch.tensor(Corridor().render(views).rgb).unflatten(0, at.shape)

    keyframes = frames(keyframe_steps(steps, policy.config)[0]) if policy.config.backbone.keyframes else None
    instructions = [TASKS[attempt // 8].instruction for attempt in attempts]
    observation = observe(
        policy,
        Batch(
            instructions, keyframes, frames(steps[:, None])[:, 0], flights.tracks[attempts], steps, None, None
        ),
    )
    return policy.network(observation)


@pytest.mark.parametrize("keyframes", [False, True])
def test_the_gradient_is_that_of_the_papers_objective(keyframes):
    policy = toy_policy(keyframes)
    initial = copy.deepcopy(policy)
    replay = Replay(policy, PAPER, Transitions(PAPER.exploration, 6, policy.device))
    with torch.no_grad():
        for weight in policy.network.parameters():
            weight += 0.01 * torch.randn_like(weight)
    groups, readings, transitions = explore(policy)
    flights, credit = groups.flights, assign_credit(groups, PAPER)[0]
    replay.backward(flights, readings, credit)
    found = take_gradient(policy.network)
    replay.runs_at_once, replay.granule = 64, 32  # as on a GPU
    replay.backward(flights, readings, credit)
    padded = take_gradient(policy.network)

    attempts, depths = (
        np.concatenate([getattr(one, name) for one in readings]) for name in ("attempts", "depths")
    )
    states = torch.cat([reading.states for reading in readings])
    chunks = (
        controls_between(flights.tracks).reshape(-1, 16, 8, 4)[attempts, depths] / policy.config.control_scale
    )
    reached = torch.cat([states[:, 1:], torch.tensor(chunks).float()[:, None]], dim=1)

    def outputs(policy):
        fused, controller = perceived_anew(policy, flights, attempts, 8 * depths), policy.network.controller
        memories = controller.key_values(fused.tokens)
        velocity = [controller.velocity(states[:, s - 3], torch.tensor([s / 6]), memories) for s in (3, 4, 5)]
        return transitions.mean(states, torch.stack(velocity, 1)), policy.network.stop_logit(fused) / 1.5

    (mean, logit), (first_mean, first_logit) = outputs(policy), outputs(initial)
    stop = groups.sampled_stop & (groups.sampled_stop.cumsum(axis=1) == groups.overrides[:, None] + 1)
    returns = returns_to_go(rewards_of(flights, groups.goals, stop, groups.invalid, PAPER.reward))
    advantage, stop = (
        torch.tensor(a[attempts, depths]) for a in (advantages(returns, flights.made, PAPER), stop)
    )
    legal, stopping = torch.tensor(depths > 0), Bernoulli(logits=logit)
    likelihood = ~stop * transitions.log_density(reached, mean) + legal * stopping.log_prob(stop.float())
    divergence = transitions.divergence(mean, first_mean, 8 * ~stop)
    divergence = divergence + legal * kl_divergence(stopping, Bernoulli(logits=first_logit))
    actor = (-advantage * likelihood + 0.01 * divergence)[attempts % 8 < 6].mean()
    place = {decision: row for row, decision in enumerate(zip(attempts, depths, strict=True))}
    pairs = rank_pairs(groups, flights.made, PAPER)
    rank = torch.stack(
        [rank_loss(logit[place[right, d]], logit[place[wrong, d]]) for right, wrong, d in pairs]
    )
    (actor + 0.5 * rank.mean()).backward()
    expected = take_gradient(policy.network)

    assert depths.max() > 8  # so that keyframes have been dropped too
    assert (found - expected).norm() < 1e-4 * expected.norm()
    assert (padded - found).norm() < 1e-4 * found.norm()
    large = expected.abs() > 1e-3  # the controller's part dwarfs the rest
    np.testing.assert_allclose(found[large], expected[large], rtol=0.01)


def test_a_group_shares_its_start_and_its_latents_and_nothing_else():
    policy, simulator = toy_policy(), Corridor()
    groups, readings, _ = explore(policy, simulator=simulator)
    assert simulator.frames == policy.backbone.frames == groups.flights.decisions.sum() - 7 * len(TASKS)
    assert policy.backbone.prompts == len(TASKS)
    first = readings[0].states[readings[0].depths == 0].view(-1, 8, 3, 8, 4)
    assert first[:, :, 0].std(dim=1).max() < 1e-6 < first[:, 0, 0].std(dim=0).min()
    assert first[:, :, 1].std(dim=1).min() > 0.005


def test_stop_is_sampled_at_its_temperature_and_overridden_by_two_attempts():
    policy = toy_policy(stop_bias=-1.5)
    torch.nn.init.zeros_(policy.network.stop_head[-1].weight)
    groups, _, _ = explore(policy, replace(PAPER, attempts=400, overriding=100), tasks=TASKS[:1])
    assert groups.sampled_stop.sum() / groups.flights.legal.sum() == pytest.approx(1 / (1 + np.e), abs=0.03)
    assert not groups.sampled_stop[:, 0].any()
    assert set(groups.overrides[:300]) == {0} and set(groups.overrides[300:]) == {1, 2, 3}
    stopped = groups.flights.lengths < 128
    np.testing.assert_array_equal(groups.sampled_stop.sum(axis=1)[stopped], groups.overrides[stopped] + 1)


def test_failed_frames_drop_their_groups():
    def blind(views):
        scenes = np.array(views.scenes)
        return (scenes == "dark") | ((scenes == "dusk") & (views.poses[:, 0] > 40))

    tasks = [task_ahead(72, scene) for scene in ("dark", "corridor", "dusk")]
    groups, _, _ = explore(toy_policy(), simulator=Corridor(blind=blind), tasks=tasks)
    assert assign_credit(groups, PAPER)[1].kept.tolist() == [False, True, False]


def test_a_chunk_that_is_not_finite_becomes_a_hover_and_gives_no_gradient(monkeypatch):
    policy = toy_policy(stop_bias=-3)
    controller, velocity = policy.network.controller, policy.network.controller.velocity
    replay = Replay(policy, PAPER, Transitions(PAPER.exploration, 6, policy.device))
    with monkeypatch.context() as patch:
        patch.setattr(
            controller,
            "_sampling_velocity",
            lambda x, *rest: velocity(x, *rest).index_fill(0, torch.tensor(0), torch.nan),
        )
        groups, readings, _ = explore(policy, tasks=TASKS[:1])
    assert groups.invalid[0, 0] and not groups.flights.tracks[0, :9].any() and not groups.flights.failed.any()
    credit, _ = assign_credit(groups, PAPER)
    assert not credit.control[groups.invalid].any()
    replay.backward(groups.flights, readings, credit)
    assert take_gradient(policy.network).isfinite().all()


def test_updates_steer_away_from_a_wall():
    settings = replace(QUICK, controller_rate_factor=0.1)
    trainer = Trainer(toy_policy(), settings, toy_material(Corridor(wall=-0.3), [task_ahead(96)]), 0)
    collisions = [trainer.update(number, 1.0)["collision_rate"] for number in range(20)]
    assert collisions[0] > 20 and np.mean(collisions[-5:]) < 5


def test_the_stop_terms_learn_where_to_stop():
    settings = replace(QUICK, controller_rate_factor=0)
    trainer = Trainer(toy_policy(), settings, toy_material(Corridor(), [task_ahead(72)]), 0)
    trainer.transitions.log_density = lambda reached, mean: torch.zeros(len(mean))  # STOP alone
    updates = [trainer.update(number, 1.0) for number in range(30)]
    success = [figures["sr"] for figures in updates]
    assert np.mean(success[-5:]) > np.mean(success[:5]) + 20
    assert updates[0]["kl"] == pytest.approx(0, abs=1e-6) and updates[-1]["kl"] > 1e-4


def test_calibration_gains_what_it_says():
    policy, tasks = toy_policy(), [task_ahead(24, y=y) for y in range(32)]

    def success():
        flights = fly(policy, Corridor(), tasks, route_seeds(tasks, 0))
        return 100 * np.mean(
            [score(flights.flight(row), task)["success_stop"] for row, task in enumerate(tasks)]
        )

    before = success()
    calibration = calibrate_stop(policy, Corridor(), tasks)
    assert (calibration.before, calibration.after) == pytest.approx((before, success()), abs=0.01)
    assert before < 40 and calibration.after > 95


@pytest.mark.parametrize("harmful", [False, True])
def test_updates_are_undone_only_if_they_do_harm(harmful, tmp_path, caplog):
    """Beside a wall, a policy learns to turn away; with its advantages reversed, to turn into it."""
    policy, calibrated = toy_policy(), toy_policy()
    tasks = [task_ahead(96, y=y / 100) for y in range(16)]
    data = toy_material(Corridor(wall=-0.1), tasks)
    settings = replace(QUICK, controller_rate_factor=0.1, selection=Selection(routes=0))
    settings = replace(settings, calibration_routes=16, undo_if_worse=True)
    with RunDir(tmp_path, "grpo", {}) as stage, pytest.MonkeyPatch.context() as patch:
        if harmful:
            patch.setattr("xfly_training.grpo.credit.advantages", lambda *given: -advantages(*given))
        train_grpo(policy, settings, data, stage, 0)
    initial, checked = calibrate_stop(calibrated, data.simulator, tasks), stage.results["held_out"]
    assert checked["initial"] == pytest.approx(initial.after)
    assert checked["undone"] == harmful == ("undone" in caplog.text)
    pairs = zip(policy.network.parameters(), calibrated.network.parameters(), strict=True)
    assert all(torch.equal(*pair) for pair in pairs) == harmful
    kept = calibrate_stop(policy, data.simulator, tasks).before
    assert kept == pytest.approx(max(checked["initial"], checked["updated"]), abs=0.01)


def test_calibration_finds_the_threshold_and_leaves_a_good_head_alone():
    rng, legal = np.random.default_rng(0), np.arange(16) > np.zeros((500, 1))
    inside = np.arange(16) >= rng.integers(3, 12, (500, 1))  # it hovers at the goal
    logits = np.where(inside, 4, 0) + 0.3 * rng.normal(size=inside.shape)
    scale, bias, before, after = best_calibration(logits, legal, inside)
    assert before < 10 and after > 99 and 1 < -bias / scale < 4
    assert best_calibration(scale * logits + bias, legal, inside)[:2] == (1, 0)
    assert best_calibration(logits, legal, inside & False)[:2] == (1, 0)
