"""What a training loop saves as it goes, and takes up again after an interruption."""

from dataclasses import asdict
from typing import Any

from torch import nn

from xfly_training.engine.optimiser import Optimiser
from xfly_training.engine.run_dir import RunDir
from xfly_training.engine.train_state import TrainState, Weights, copied_weights


class Resumable:
    """Making one loads what the last run of this part saved, into the network and the optimiser too."""

    def __init__(
        self, run: RunDir, part: str, network: nn.Module, optimiser: Optimiser, fresh: TrainState
    ) -> None:
        self._run, self._part, self._network, self._optimiser = run, part, network, optimiser
        self.state = fresh
        self.best: Weights = {}
        self.scores: list[Any] = []  # of each validation so far
        self.extra: Weights = {}  # any other tensors that the loop needs
        if saved := run.load(part):
            groups, facts = saved
            network.load_state_dict(groups["network"])
            optimiser.load_state(groups.get("optimiser", {}))
            self.state = TrainState(**facts["state"])
            self.scores = facts["scores"]
            self.best, self.extra = groups.get("best", {}), groups.get("extra", {})

    def keep_as_best(self) -> None:
        self.best = copied_weights(self._network)

    def return_to_best(self) -> None:
        if self.best:
            self._network.load_state_dict(self.best)

    def save_if_due(self) -> None:
        if self.state.ended or self._run.save_due():
            groups = {"network": self._network.state_dict(), "optimiser": self._optimiser.state()}
            groups |= {"best": self.best, "extra": self.extra}
            self._run.save(self._part, groups, {"state": asdict(self.state), "scores": self.scores})
