"""Tables as people save and type them: any usual separator, titles above the header, units in the titles."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from xfly_core.errors import InputError, require
from xfly_core.frames import words_in

SEPARATORS = ",;\t| "
MAX_TITLE_ROWS = 200  # above the header
_TIME = re.compile(r"((?:\d+:){0,2})(\d+[.,]?\d*(?:[eE][-+]?\d+)?|[.,]\d+)\s*([a-zµ]*)")
# Grouped thousands that a decimal mark of another kind makes certain: 1,200.5 or 1.200,5 or 1 200,5.
_GROUPED = re.compile(r"-?\d{1,3}(?P<group>[.,'\s])\d{3}((?P=group)\d{3})*(?!(?P=group))[.,]\d+")
_TIME_UNITS = {
    1e-9: "ns nsec nsecs nanosec nanosecond nanoseconds nanos",
    1e-6: "us usec usecs microsecond microseconds micros",
    1e-3: "ms msec msecs millisecond milliseconds millis",
    1.0: "s ss sec secs second seconds",
    60.0: "m mm min mins minute minutes",
    3600.0: "h hh hr hrs hour hours",
}
SECONDS_IN = {word: seconds for seconds, words in _TIME_UNITS.items() for word in words.split()}


@dataclass(frozen=True)
class Row:
    place: str  # where it stands in the file
    cells: list[str]


class Table:
    """The rows under the first one that `is_header`. Iterate once."""

    def __init__(self, text: str, is_header: Callable[[list[str]], bool], missing: str) -> None:
        for self.separator in SEPARATORS:
            lines = io.StringIO(text, newline=None)
            self._reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
            with suppress(csv.Error):  # under the wrong separator, a quote may swallow the file
                if header := next(filter(is_header, islice(self._reader, MAX_TITLE_ROWS)), None):
                    self.titles = [title.strip() for title in header]
                    return
        raise InputError(f"no header row names {missing}")

    def __iter__(self) -> Iterator[Row]:
        line = self._reader.line_num
        try:
            for row in self._reader:
                place, line = f"line {line + 1}", self._reader.line_num
                cells = [cell.strip() for cell in row]
                is_note = cells and cells[0].startswith("#") and (self.separator == " " or not any(cells[1:]))
                if any(cells) and cells != self.titles and not is_note:
                    yield Row(place, cells)
        except csv.Error as error:
            raise InputError(f"line {line + 1}: {error}") from None

    def require_plain_comma(self, text: str, place: str) -> None:
        """Outside a table of semicolons, `1,200` may be 1.2 or 1200."""
        thousands = self.separator != ";" and re.fullmatch(r"-?[1-9]\d?,\d{3}", text)
        require(not thousands, f"{place}: the comma in {text!r} is ambiguous; use a point, or leave it out")


def title_words(title: str) -> list[str]:
    return words_in(title.replace("µ", "u").replace("\N{GREEK SMALL LETTER MU}", "u").replace("°", " deg"))


def ungrouped(number: str) -> str:
    """Without the marks that a spreadsheet puts between thousands."""
    match = _GROUPED.fullmatch(number)
    return number.replace(match["group"], "") if match else number


def read_seconds(text: str, what: str, unit: float = 1.0) -> float:
    """A time such as `75.5`, `1:15.5` or `1.5 min`. A bare number counts `unit` seconds."""
    match = _TIME.fullmatch(ungrouped(text).lower())
    if not match or (match[3] and match[3] not in SECONDS_IN):
        raise InputError(f"{what} is {text!r}; write seconds, such as 75.5, or minutes and seconds, 1:15.5")
    fields = [*map(int, match[1].split(":")[:-1]), float(match[2].replace(",", "."))]
    unit = SECONDS_IN.get(match[3], unit)
    if len(fields) == 1:
        return fields[0] * unit
    seconds = sum(field * 60**power for power, field in enumerate(reversed(fields)))
    return seconds * 60 if len(fields) == 2 and unit == SECONDS_IN["h"] else seconds  # h:mm
