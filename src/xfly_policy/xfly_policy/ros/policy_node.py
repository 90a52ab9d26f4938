"""The policy as a lifecycle node: `configure` loads the checkpoint, and `activate` takes instructions."""

import os
import sys
from concurrent.futures import Future
from pathlib import Path

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from xfly_core.errors import InputError, require
from xfly_core.missions import SECOND
from xfly_core.reasons import Reason
from xfly_core.ros.nodes import now, run, wall_timer
from xfly_core.ros.parameters import declare
from xfly_policy.mission.decider import MissionDecider
from xfly_policy.mission.own_policy import load_own_policy, names_a_class
from xfly_policy.mission.settings import NAME_A_CHECKPOINT, PolicySettings
from xfly_policy.ros.driver import Caution, MissionDriver

SUCCESS = TransitionCallbackReturn.SUCCESS
SHUTDOWN = Reason("shutdown", "the policy was shut down")


class PolicyNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__("policy")
        self._settings = declare(self, PolicySettings)
        require(self._settings.checkpoint, NAME_A_CHECKPOINT)
        self._driver = MissionDriver(self, "policy")
        self._loading: Future | None = None
        self._failure = ""
        if self._settings.autostart:  # instructions and aborts are heard while it loads
            self._driver.listening = True
            self._loading = self._driver.submit(self.load)
            self._starter = wall_timer(self, 0.05, self._start_once_loaded)

    def load(self) -> tuple[MissionDecider, Caution | None]:
        """Runs on the decider's thread."""
        from xfly_policy.steps.plan_decider import PlanDecider

        name, look = self._settings.checkpoint, self._driver.senses.look
        if names_a_class(name):
            return PlanDecider(load_own_policy(name), Path(name), look, self._seconds), None

        from xfly_policy.mission.learned_decider import LearnedDecider

        learned = LearnedDecider(self._settings, self._driver.settings.k)
        return PlanDecider(learned, learned.folder, look, self._seconds), learned.caution

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        loading, self._loading = self._loading or self._driver.submit(self.load), None
        try:
            self._loaded, self._failure = loading.result(), ""
        except Exception as error:  # rclpy would swallow it without a word
            expected = isinstance(error, InputError | OSError)
            self._failure = str(error) if expected else f"{type(error).__name__}: {error}"
            self.get_logger().error(f"cannot load the policy: {self._failure}")
            return TransitionCallbackReturn.FAILURE
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._driver.activate(*self._loaded)
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._driver.deactivate(Reason("deactivated", "the policy was deactivated"))
        return SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        del self._loaded
        return SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._loading = None
        self._driver.deactivate(SHUTDOWN)
        return SUCCESS

    def destroy_node(self) -> None:
        unloadable = Reason("shutdown", f"cannot load the policy: {self._failure}")
        self._driver.deactivate(unloadable if self._failure else SHUTDOWN)
        super().destroy_node()

    def _seconds(self) -> float:
        return now(self) / SECOND

    def _start_once_loaded(self) -> None:
        if self._loading and not self._loading.done():
            return
        self.destroy_timer(self._starter)
        if self._loading:  # no lifecycle manager has stepped in
            if self.trigger_configure() != SUCCESS:
                raise InputError(self._failure)
            self.trigger_activate()


def main(node: type[PolicyNode] = PolicyNode) -> int:
    status = run(node)
    sys.stdout.flush()
    os._exit(status)  # a load or a decision may still run, and would be waited for


if __name__ == "__main__":
    main()
