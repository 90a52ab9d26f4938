"""Writes what `xfly import` reads to an MCAP bag, for machines without `ros2 bag`."""

import shutil
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from rclpy.node import Node
from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from xfly_core.errors import require
from xfly_core.ros import topics
from xfly_core.ros.inputs import ImageSubscription
from xfly_core.ros.nodes import run
from xfly_core.ros.parameters import declare
from xfly_core.settings import Settings, setting

QUEUE = 1000  # messages that may wait for a slow disk
IMAGE_QUEUE = 100
DRAIN = 2.0  # seconds, at most


@dataclass(frozen=True)
class RecorderSettings(Settings):
    bag: str = setting("", "The folder to record into; it must not exist yet")
    use_compressed: bool = setting(False, "Record camera/image_raw/compressed in place of camera/image_raw")


class RecorderNode(Node):
    def __init__(self) -> None:
        super().__init__("recorder")
        settings = declare(self, RecorderSettings)
        require(settings.bag, "the parameter `bag` must name the folder to record into")
        require(not Path(settings.bag).exists(), f"{settings.bag} exists already; name a new folder")
        self._types = get_typestore(Stores.ROS2_HUMBLE)
        self._connections: dict[str, Connection] = {}
        self._written = 0
        self._failure: OSError | None = None
        self._writer = Writer(Path(settings.bag), version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._writer.open()

        for topic in (topics.STATUS, topics.STOP, topics.PROGRESS, topics.CHUNK):
            replace(topic, depth=QUEUE).subscribe(self, partial(self._write, topic), raw=True)
        # These match their publisher's reliability, so that a reliable one loses nothing.
        image = topics.COMPRESSED_IMAGE if settings.use_compressed else topics.IMAGE
        for topic in (topics.POSE, topics.ODOMETRY, topics.CAMERA_INFO, image):
            queued = replace(topic, depth=IMAGE_QUEUE if topic is image else QUEUE)
            self._camera = ImageSubscription(self, queued, partial(self._write, topic), raw=True)
        self._image = image.name
        self.get_logger().info(f"recording to {settings.bag}")

    def destroy_node(self) -> None:
        try:
            with suppress(SystemExit):
                self._drain()
            if not self._failure:
                self._writer.close()
        except OSError as error:
            self._failure = self._failure or error
        if self._failure:
            raise SystemExit(_cut_short(self._writer.path, self._failure))
        if not self._written:  # so that a run that failed to start can be repeated
            shutil.rmtree(self._writer.path)
            self.get_logger().warning("no message came, so no bag was kept")
        elif self._image not in self._connections:
            self.get_logger().warning(f"the bag has no frames: {self._camera.silence()}")
        super().destroy_node()

    def _drain(self) -> None:
        """Write what has arrived and still waits in the queues."""
        deadline, written = time.monotonic() + DRAIN, -1
        while self.executor and written < self._written and time.monotonic() < deadline:
            written = self._written
            for _ in range(10):  # some turns go to timers
                self.executor.spin_once(timeout_sec=0)

    def _write(self, topic: topics.Topic, data: bytes) -> None:
        if self._failure:
            return
        self._written += 1
        if topic.name not in self._connections:
            kind = f"{topic.type.__module__.partition('.')[0]}/msg/{topic.type.__name__}"
            name = self.resolve_topic_name(topic.name)
            self._connections[topic.name] = self._writer.add_connection(name, kind, typestore=self._types)
        try:
            self._writer.write(self._connections[topic.name], time.time_ns(), data)
        except OSError as error:
            self._failure = error
            raise SystemExit from None  # `destroy_node` tells why


def _cut_short(bag: Path, error: OSError) -> int:
    """Say so in one line, and return the exit status."""
    print(f"{bag} is cut short: {error.strerror}. `xfly import` reads what reached the disk", file=sys.stderr)
    return 2


def main() -> int:
    return run(RecorderNode)


if __name__ == "__main__":
    raise SystemExit(main())
