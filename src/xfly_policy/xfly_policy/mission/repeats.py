"""`ros2 topic pub` sends one text again and again. Only the first of such a stream is an instruction."""

from dataclasses import dataclass

from xfly_core.missions import SECOND

PAUSE = 5 * SECOND // 2  # after which a text that came once is a new instruction
SLOWEST = 10 * SECOND  # between the messages of a stream
MISSED = 5  # beats that a stream may miss, as on a poor link


@dataclass
class RepeatedText:
    began: int
    last: int
    period: int = 0

    def lasts_until(self) -> int:
        return self.last + max(PAUSE, min(MISSED * self.period, 3 * SLOWEST))


class Repeats:
    """Times are nanoseconds on the wall clock."""

    def __init__(self) -> None:
        self._streams: dict[str, RepeatedText] = {}

    def note(self, text: str, time: int, being_flown: bool) -> bool:
        """Whether a text is a repeat. So is the text of the mission that is being flown, however late."""
        stream = self._streams.get(text)
        repeat = stream is not None and (time <= stream.lasts_until() or being_flown)
        if stream and repeat:
            gap = time - stream.last
            stream.last, stream.period = time, gap if gap <= SLOWEST else 0
        else:
            stream = RepeatedText(time, time)
        self._streams = {other: kept for other, kept in self._streams.items() if time <= kept.lasts_until()}
        self._streams[text] = stream
        return repeat

    def repeated_since(self, text: str, since: int, time: int) -> bool:
        """Whether a text that first came before `since` is still being repeated at `time`."""
        stream = self._streams.get(text)
        return bool(stream and stream.period and stream.began <= since and time <= stream.lasts_until())
