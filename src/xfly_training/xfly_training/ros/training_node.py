"""One training stage as a node, which reports on `/diagnostics` and exits when the stage ends."""

import threading
from typing import NoReturn

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from xfly_core.ros import topics
from xfly_core.ros.messages import diagnostics_message
from xfly_core.ros.nodes import now, run, wall_timer
from xfly_core.ros.parameters import declare
from xfly_training.ros.training_settings import TrainingParameters

PERIOD = 1.0  # seconds between reports
LOGGED_PERIOD = 10.0
INTERRUPTED = 130  # not 0, or a launch file would go on to the next stage
LEVELS = {"interrupted": DiagnosticStatus.WARN, "failed": DiagnosticStatus.ERROR}


class TrainingNode(Node):
    def __init__(self, stage: str) -> None:
        super().__init__(stage)
        self._stage = stage
        self._job = declare(self, TrainingParameters).job()
        self._publisher = topics.DIAGNOSTICS.publisher(self)
        self._status: tuple[str, str, dict[str, object]] = "starting", "loading", {}
        wall_timer(self, PERIOD, self._publish)

    def train(self) -> NoReturn:
        """Train in this thread, where a signal can end it, while another spins."""
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        ended = threading.Event()

        def spin() -> None:
            while not ended.is_set():
                executor.spin_once(timeout_sec=0.2)

        spinner = threading.Thread(target=spin)
        spinner.start()
        try:
            from xfly_training.training import train  # slow to import, so the node is heard from first

            checkpoint = train(self._stage, self._job, self._note)
            self._status = "finished", f"trained {checkpoint}", self._status[2]
            self.get_logger().info(self._status[1])
        except SystemExit:
            self._status = "interrupted", "start it again to resume", self._status[2]
            raise SystemExit(INTERRUPTED) from None
        except Exception as error:
            self._status = "failed", str(error), self._status[2]
            if isinstance(error, FloatingPointError):
                raise SystemExit(str(error)) from None
            raise
        finally:
            ended.set()
            spinner.join()
            self._publish()
            self._publisher.wait_for_all_acked(Duration(seconds=1))
        raise SystemExit(0)

    def _note(self, part: str, step: int, steps: int, metrics: dict[str, float]) -> None:
        values = {"part": part, "step": step, "steps": steps} | {
            name: f"{x:.4g}" for name, x in metrics.items()
        }
        self._status = "training", f"{part} {step}/{steps}", values
        self.get_logger().info(self._status[1], throttle_duration_sec=LOGGED_PERIOD)

    def _publish(self) -> None:
        state, summary, metrics = self._status
        level = LEVELS.get(state, DiagnosticStatus.OK)
        values = {"state": state, "out": self._job.out} | metrics
        self._publisher.publish(
            diagnostics_message(self.get_fully_qualified_name(), level, summary, values, now(self))
        )


def run_stage(stage: str) -> int:
    return run(lambda: TrainingNode(stage).train())
