"""Cameras that publish H.264 or H.265, whose pictures can be decoded only in their order."""

from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import numpy as np

from xfly_core.errors import InputError, require

_CODECS = {"264": "h264", "avc": "h264", "265": "hevc", "hevc": "hevc"}
MAX_HELD = 64  # messages whose pictures may still come; a decoder holds back at most 16


def codec_of(message: Any) -> str | None:
    """FFmpeg's name for the video in a `CompressedImage`; None for a still picture."""
    form = getattr(message, "format", "").lower()
    return next((codec for word, codec in _CODECS.items() if word in form), None)


class VideoStream:
    """Turns each of a topic's messages into those that `images.to_rgb` reads, with their own headers."""

    def __init__(self) -> None:
        self._decoder: Any = None
        self._headers: dict[int, Any] = {}
        self._count = 0

    def add(self, message: Any) -> list[Any]:
        """A still picture comes back as it is. Video gives none until a keyframe, and may lag."""
        codec = codec_of(message)
        if codec is None:
            return [message]
        require(find_spec("av"), f"this install cannot decode {codec}: it needs `pip install av`")
        import av  # 130 MB, which the flight-only install leaves out

        if self._decoder is None or self._decoder.name != codec:
            self._decoder = av.CodecContext.create(codec, "r")
        packet = av.Packet(bytes(message.data))
        packet.pts = self._count
        self._headers[self._count] = message.header
        self._headers.pop(self._count - MAX_HELD, None)
        self._count += 1
        try:
            return self._pictures(packet) if packet.size else []
        except av.FFmpegError:
            raise InputError(f"the {codec} stream cannot be decoded until its next keyframe") from None

    def finish(self) -> list[Any]:
        """The pictures that the decoder still holds."""
        return self._pictures(None) if self._decoder else []

    def _pictures(self, packet: Any) -> list[Any]:
        frames = [frame for frame in self._decoder.decode(packet) if not frame.is_corrupt]
        return [_image(frame, self._headers.pop(frame.pts)) for frame in frames if frame.pts in self._headers]


def _image(frame: Any, header: Any) -> SimpleNamespace:
    pixels = np.ascontiguousarray(frame.to_ndarray(format="rgb24"))
    return SimpleNamespace(
        header=header,
        width=frame.width,
        height=frame.height,
        encoding="rgb8",
        is_bigendian=False,
        step=3 * frame.width,
        data=pixels.reshape(-1).data,
    )
