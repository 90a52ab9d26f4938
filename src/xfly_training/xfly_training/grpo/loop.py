"""Flow-GRPO's updates. Each depends only on the seed, its number and the state that is saved."""

import math
import time
from dataclasses import asdict, dataclass, field

import numpy as np
import torch
from torch import Tensor

from xfly_core.tasks import Task
from xfly_policy.policy import Policy
from xfly_sim_bridge.embedded.splits import make_tasks
from xfly_training import ranks
from xfly_training.grpo.calibration import calibrate_stop
from xfly_training.grpo.credit import assign_credit
from xfly_training.grpo.groups import fly_groups, solver
from xfly_training.grpo.replay import Replay
from xfly_training.grpo.selection import Score, best_evaluation, panel_score
from xfly_training.grpo.settings import Grpo
from xfly_training.grpo.task_mix import TaskMix
from xfly_training.grpo.transitions import Transitions
from xfly_training.material import Material
from xfly_training.optimiser import Optimiser
from xfly_training.stage import Stage

POOL, GROUPS = range(2)  # branches of the seed


@dataclass
class Counters:
    updates: int  # in all; an estimate where the length is given in minutes
    done: int = 0
    seconds: float = 0.0  # since the first update, which compiles and is not on the clock
    scores: list[Score] = field(default_factory=list)


def train_grpo(policy: Policy, settings: Grpo, material: Material, stage: Stage, seed: int) -> None:
    fit, network = settings.fit, policy.network
    trainer = Trainer(policy, settings, material, seed)
    counters, best = Counters(10**9 if fit.minutes else fit.steps or 0), {}
    if saved := stage.load("grpo"):
        counters, best = Counters(**saved[1]), saved[0].get("best", {})
        trainer.load_state(saved[0])
    panel = material.held_out(settings.selection.routes) if settings.selection.routes else []

    def validate() -> None:
        counters.scores.append(panel_score(policy, material.simulator, panel, settings.k))
        stage.report("validation", counters.done, counters.updates, counters.scores[-1])
        if best_evaluation(counters.scores, settings.selection) == len(counters.scores) - 1:
            best.update({name: value.clone() for name, value in network.state_dict().items()})

    if panel and not counters.scores:
        validate()
    while counters.done < counters.updates:
        began = time.monotonic()
        figures = trainer.update(counters.done, fit.share_of_rate(counters.done, counters.updates))
        counters.done += 1
        if panel and counters.done % fit.round_steps == 0:
            validate()
        seconds = time.monotonic() - began
        if fit.minutes and counters.done > 1:
            counters.seconds += ranks.gather(seconds)[0]
            counters.updates = max(
                1 + round((counters.done - 1) * 60 * fit.minutes / counters.seconds), counters.done
            )
        ended = counters.done == counters.updates
        if panel and ended and counters.done % fit.round_steps:
            validate()
        if ended or stage.save_due():
            stage.save("grpo", trainer.state() | {"best": best}, asdict(counters))
        stage.report("grpo", counters.done, counters.updates, figures | {"seconds": seconds})

    stage.results["updates"] = counters.done
    if panel:
        network.load_state_dict(best)
        kept = best_evaluation(counters.scores, settings.selection)
        stage.results["selected"] = {
            "update": min(kept * fit.round_steps, counters.done),
            **counters.scores[kept],
        }
    if settings.calibration_routes:
        tasks = material.held_out(settings.calibration_routes)
        stage.results["calibration"] = calibrate_stop(
            policy, material.simulator, tasks, k=settings.k
        )._asdict()


def _pool(material: Material, count: int, seed: int) -> list[Task]:
    if material.world.tasks:
        return material.tasks(count, [seed, POOL])
    return make_tasks("train", count, seed, material.world.scene)  # `material` would make a second, ahead


class Trainer:
    def __init__(self, policy: Policy, settings: Grpo, material: Material, seed: int) -> None:
        self.policy, self.settings, self.material, self.seed = policy, settings, material, seed
        fit = settings.fit
        self.transitions = Transitions(settings.exploration, policy.network.controller.steps, policy.device)
        self.solve = solver(policy, self.transitions)
        self.replay = Replay(policy, settings, self.transitions)
        self.mix = TaskMix(_pool(material, settings.mix.pool, seed), settings.mix)
        rates = {"controller.": settings.controller_rate_factor * fit.rate, "": fit.rate}
        self.optimiser = Optimiser(policy.network, rates, fit.weight_decay, fit.muon)

    def update(self, number: int, share_of_rate: float) -> dict[str, float]:
        """Fly one batch of groups, and take one step."""
        policy, settings, simulator = self.policy, self.settings, self.material.simulator
        rng = np.random.default_rng([self.seed, GROUPS, number])
        drawn = self.mix.draw(settings.tasks, number, rng)
        tasks = [self.mix.tasks[index] for index in drawn]
        groups, readings = fly_groups(policy, simulator, tasks, settings, self.transitions, rng, self.solve)

        # Dropout stays off. Where there is none, training mode reuses the blocks that BC and DAgger compiled.
        policy.network.train(not policy.config.network.dropout)
        credit, results = assign_credit(groups, settings)
        self.mix.note(drawn, results)
        terms = {"kl": self.replay.backward(groups.flights, readings, credit)}
        policy.network.eval()
        terms["gradient"] = self.optimiser.step(share_of_rate, settings.fit.clip)

        figures = {name: float(term) for name, term in terms.items()}
        if not all(map(math.isfinite, figures.values())):
            raise FloatingPointError(f"grpo: the loss is not finite at update {number + 1}; try a lower rate")
        return figures | {
            "reward": float(results.reward[results.kept].mean()),
            "sr": 100 * float(results.success[results.kept].mean()),
            "collision_rate": 100 * float(results.collision[results.kept].mean()),
            "dropped_groups": float((~results.kept).sum()),
        }

    def state(self) -> dict[str, dict[str, Tensor]]:
        return {
            "network": self.policy.network.state_dict(),
            "optimiser": self.optimiser.state(),
            "mix": {"experience": torch.from_numpy(self.mix.experience)},
        }

    def load_state(self, state: dict[str, dict[str, Tensor]]) -> None:
        self.policy.network.load_state_dict(state["network"])
        self.optimiser.load_state(state.get("optimiser", {}))
        self.mix.experience[:] = state["mix"]["experience"].numpy()
