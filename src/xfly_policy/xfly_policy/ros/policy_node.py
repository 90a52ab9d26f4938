"""The policy as a lifecycle node: `configure` loads the checkpoint, and `activate` takes instructions."""

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from xfly_core.errors import InputError, require
from xfly_core.ros.nodes import run
from xfly_core.ros.parameters import declare
from xfly_policy.mission.settings import NAME_A_CHECKPOINT, PolicySettings
from xfly_policy.ros.driver import MissionDriver

SUCCESS = TransitionCallbackReturn.SUCCESS


class PolicyNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__("policy")
        self._settings = declare(self, PolicySettings)
        require(self._settings.checkpoint, NAME_A_CHECKPOINT)
        self._driver = MissionDriver(self, "policy")
        self._failure = ""
        if self._settings.autostart:
            if self.trigger_configure() != SUCCESS:
                raise InputError(self._failure)
            self.trigger_activate()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            from xfly_policy.mission.learned_decider import LearnedDecider

            self._decider = LearnedDecider(self._settings, self._driver.settings.k)
        except Exception as error:  # rclpy would swallow it without a word
            expected = isinstance(error, InputError | OSError)
            self._failure = str(error) if expected else f"{type(error).__name__}: {error}"
            self.get_logger().error(f"cannot load the policy: {self._failure}")
            return TransitionCallbackReturn.FAILURE
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._driver.activate(self._decider, self._decider.caution)
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._driver.deactivate("deactivated: the policy was deactivated")
        return SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        del self._decider
        return SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._driver.deactivate("shutdown: the policy was shut down")
        return SUCCESS

    def destroy_node(self) -> None:
        self._driver.deactivate("shutdown: the policy was shut down")
        super().destroy_node()


def main() -> int:
    return run(PolicyNode)


if __name__ == "__main__":
    raise SystemExit(main())
