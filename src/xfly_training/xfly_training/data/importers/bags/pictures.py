"""A second pass over a bag: the pictures that its episodes use, each with its lens."""

import logging
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_core.images import to_rgb
from xfly_core.lenses import read_lens
from xfly_core.message_values import stamp_of
from xfly_core.video_streams import VideoStream, codec_of
from xfly_training.data.importers.bags.files import Bag, Damage
from xfly_training.data.importers.bags.index import Series
from xfly_training.data.importers.bags.messages import deserialize
from xfly_training.data.importers.episodes import Picture

_log = logging.getLogger(__name__)


class BagPictures:
    def __init__(self, bag: Bag, camera: Series, calibrations: Series | None, fov: float | None) -> None:
        self._bag, self._topic = bag, camera.topic
        self._calibrations = None if fov else calibrations
        self._fov = fov or Camera().fov
        self._warning = "" if fov or calibrations else f"{bag.path}: no calibration for {camera.topic}"

    def at(self, wanted: set[int]) -> Iterator[Picture]:
        if self._warning:
            _log.warning(f"{self._warning}; assuming --camera-fov {self._fov:g}")
        for place, image in self._images(wanted):
            if place in wanted:
                yield place, partial(self._decode, place, image)

    def _images(self, wanted: set[int]) -> Iterator[tuple[int, Any]]:
        """The wanted stills; of video every picture, since each rests on those before it."""
        stream, is_video = VideoStream(), None
        first_place, last_stamp = 0, 0
        for place, raw in enumerate(self._bag.messages()):
            if isinstance(raw, Damage) or raw.channel.topic != self._topic:
                continue
            if is_video is False and place not in wanted:
                continue
            with suppress(InputError):  # its episode reports the frame as missing
                message = deserialize(raw)
                is_video = bool(codec_of(message))
                if not is_video:
                    yield place, message
                    continue
                if stamp_of(message) != last_stamp or not last_stamp:  # a picture may take several messages
                    first_place, last_stamp = place, stamp_of(message)
                packet = SimpleNamespace(header=first_place, format=message.format, data=message.data)
                yield from ((image.header, image) for image in stream.add(packet))
        yield from ((image.header, image) for image in stream.finish())

    def _decode(self, place: int, image: Any) -> tuple[np.ndarray, Camera]:
        rgb = to_rgb(image)
        height, width = rgb.shape[:2]
        if self._calibrations:
            latest = max(bisect_right(self._calibrations.places, place) - 1, 0)
            try:
                lens = read_lens(self._calibrations.values[latest], (width, height), self._topic)
            except InputError as error:
                raise InputError(
                    f"{error}; give --camera-fov to pass over {self._calibrations.topic}"
                ) from None
            if lens:
                return lens.straighten(rgb), lens.camera
        return rgb, Camera(width / height, self._fov)
