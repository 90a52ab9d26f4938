"""Flow-GRPO's updates. Each depends only on the seed, its number and the state that is saved."""

import time

import numpy as np
import torch

from xfly_policy.policy import Policy
from xfly_training.data.sources import DataSources
from xfly_training.engine.optimiser import Optimiser
from xfly_training.engine.resuming import Resumable
from xfly_training.engine.run_dir import RunDir
from xfly_training.engine.train_state import TrainState, copied_weights, finite_metrics
from xfly_training.grpo.calibration import calibrate_or_undo
from xfly_training.grpo.credit import assign_credit
from xfly_training.grpo.groups import fly_groups, solver
from xfly_training.grpo.replay import Replay
from xfly_training.grpo.selection import best_evaluation, panel_score
from xfly_training.grpo.settings import Grpo
from xfly_training.grpo.task_mix import TaskMix
from xfly_training.grpo.transitions import Transitions

POOL, GROUPS = range(2)  # branches of the seed


def train_grpo(policy: Policy, settings: Grpo, data: DataSources, stage: RunDir, seed: int) -> None:
    fit, network = settings.fit, policy.network
    trainer = Trainer(policy, settings, data, seed)
    initial = copied_weights(network) if settings.undo_if_worse else {}
    progress = Resumable(stage, "grpo", network, trainer.optimiser, TrainState.of(fit.steps, fit.minutes))
    state, scores = progress.state, progress.scores
    # The mix and the saved tensor share their memory.
    experience = progress.extra.setdefault("experience", torch.from_numpy(trainer.mix.experience))
    trainer.mix.experience = experience.numpy()
    panel = data.held_out(settings.selection.routes) if settings.selection.routes else []

    def validate() -> None:
        scores.append(panel_score(policy, data.simulator, panel, settings.k))
        stage.report("validation", state.done, state.steps, scores[-1])
        if best_evaluation(scores, settings.selection) == len(scores) - 1:
            progress.keep_as_best()

    if panel and not scores:
        validate()
    while not state.ended:
        began = time.monotonic()
        metrics = trainer.update(state.done, fit.share_of_rate(state.done, state.steps))
        state.done += 1
        if panel and state.done % fit.round_steps == 0:
            validate()
        seconds = time.monotonic() - began
        state.clock(1, seconds)
        if panel and state.ended and state.done % fit.round_steps:
            validate()
        progress.save_if_due()
        stage.report("grpo", state.done, state.steps, metrics | {"seconds": seconds})

    stage.results["updates"] = state.done
    if panel:
        progress.return_to_best()
        kept = best_evaluation(scores, settings.selection)
        stage.results["selected"] = {"update": min(kept * fit.round_steps, state.done), **scores[kept]}
    if settings.calibration_routes:
        tasks = data.held_out(settings.calibration_routes)
        stage.results |= calibrate_or_undo(policy, data.simulator, tasks, settings.k, initial)


class Trainer:
    def __init__(self, policy: Policy, settings: Grpo, data: DataSources, seed: int) -> None:
        self.policy, self.settings, self.data, self.seed = policy, settings, data, seed
        fit = settings.fit
        self.transitions = Transitions(settings.exploration, policy.network.controller.steps, policy.device)
        self.solve = solver(policy, self.transitions)
        self.replay = Replay(policy, settings, self.transitions)
        self.mix = TaskMix(data.tasks(settings.mix.pool, [seed, POOL], again=False), settings.mix)
        rates = {"controller.": settings.controller_rate_factor * fit.rate, "": fit.rate}
        self.optimiser = Optimiser(policy.network, rates, fit.weight_decay, fit.muon)

    def update(self, number: int, share_of_rate: float) -> dict[str, float]:
        """Fly one batch of groups, and take one step."""
        policy, settings, simulator = self.policy, self.settings, self.data.simulator
        rng = np.random.default_rng([self.seed, GROUPS, number])
        drawn = self.mix.draw(settings.tasks, number, rng)
        tasks = [self.mix.tasks[index] for index in drawn]
        groups, readings = fly_groups(policy, simulator, tasks, settings, self.transitions, rng, self.solve)
        credit, results = assign_credit(groups, settings)
        self.mix.note(drawn, results)
        terms = {"kl": self.replay.backward(groups.flights, readings, credit)}
        terms["gradient"] = self.optimiser.step(share_of_rate, settings.fit.clip)

        return finite_metrics(terms, "grpo", number + 1) | {
            "reward": float(results.reward[results.kept].mean()),
            "sr": 100 * float(results.success[results.kept].mean()),
            "collision_rate": 100 * float(results.collision[results.kept].mean()),
            "dropped_groups": float((~results.kept).sum()),
        }
