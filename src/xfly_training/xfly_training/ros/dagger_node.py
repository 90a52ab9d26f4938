"""DAgger as a node."""

from xfly_training.ros.training_node import run_stage


def main() -> int:
    return run_stage("dagger")


if __name__ == "__main__":
    raise SystemExit(main())
