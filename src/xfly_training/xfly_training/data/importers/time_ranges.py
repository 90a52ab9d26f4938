"""The table that says which stretches of piloted flights are episodes: start, end, instruction and bag."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from xfly_core.errors import InputError, require
from xfly_core.text_files import json_records, read_text
from xfly_training.data.importers.tables import SECONDS_IN, Row, Table, read_seconds, title_words

REQUIRED = ("start", "end", "instruction")
_UNIX_TIME = 1e8  # seconds: anything later is a header stamp rather than a time within the bag
_PLAIN_WORDS = {"t", "time", "stamp", "timestamp", "at", "in", "offset", "elapsed", "unix", "epoch", "ros"}
Cells = dict[str, str]  # by the column's title


@dataclass(frozen=True)
class TimeRange:
    start: float  # seconds after a bag's first pose or a video's start, or a Unix time
    end: float
    instruction: str
    bag: str = ""  # the name of the bag's folder or file; empty where there is only one

    def stamps(self, first_stamp: float) -> tuple[float, float]:
        offset = 0.0 if self.start > _UNIX_TIME else first_stamp
        return self.start + offset, self.end + offset


def read_time_ranges(path: Path) -> list[TimeRange]:
    """Read a table with a header row and any usual separator, or JSON objects with the same keys."""
    text = read_text(path)
    try:
        rows = _json_rows(text) if text.lstrip().startswith(("[", "{")) else _csv_rows(text)
        ranges = [_time_range(place, cells) for place, cells in rows]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    require(ranges, f"{path} holds no time ranges")
    return ranges


def _time_range(place: str, cells: Cells) -> TimeRange:
    _require_distinct(list(cells))
    titles = {_column(title): title for title, text in cells.items() if text}
    for column in REQUIRED:
        require(column in titles, f"{place} has no `{column}`")
    texts = {column: cells[title] for column, title in titles.items()}
    start, end = (
        read_seconds(texts[column], f"{place}: `{column}`", _unit(titles[column], titles[other]))
        for column, other in (("start", "end"), ("end", "start"))
    )
    require(start < end, f"{place} ends at {texts['end']}, which is not after {texts['start']}")
    bag = re.split(r"[/\\]", texts.get("bag", "").rstrip("/\\"))[-1]
    return TimeRange(start, end, texts["instruction"], bag)


def _column(title: str) -> str:
    """`Start (s)`, `start_time` and `start` name the same column."""
    word = "".join(title_words(title)[:1]).removesuffix("time")
    return "bag" if word == "video" else word


def _unit(title: str, other_title: str) -> float:
    """The seconds that a column counts: the largest unit in its title, as in `mm:ss`."""
    words = [word for word in title_words(title)[1:] if word not in _PLAIN_WORDS]
    for word in words:
        require(word in SECONDS_IN, f"the column `{title}` counts {word!r}; give it in s, ms, min or h")
    if ":" in title and words[-1:] == ["ss"]:
        return 1.0
    if not words and _unit(other_title, "start s") != 1:
        raise InputError(f"the column `{title}` names no unit, though `{other_title}` does")
    return max((SECONDS_IN[word] for word in words), default=1.0)


def _require_distinct(titles: list[str]) -> None:
    columns = list(map(_column, titles))
    for column in (*REQUIRED, "bag"):
        require(columns.count(column) <= 1, f"more than one column could be `{column}`")


def _json_rows(text: str) -> Iterator[tuple[str, Cells]]:
    for index, record in enumerate(json_records(text)):
        if not isinstance(record, dict):
            cause = record if isinstance(record, InputError) else "not an object"
            raise InputError(f"record {index}: {cause}")
        yield (
            f"record {index}",
            {key: str(value).strip() for key, value in record.items() if value is not None},
        )


def _csv_rows(text: str) -> Iterator[tuple[str, Cells]]:
    missing = "the columns `start`, `end` and `instruction`"
    table = Table(text, lambda row: set(REQUIRED) <= set(map(_column, row)), missing)
    require(table.separator != " ", f"no header row names {missing} between commas, semicolons or tabs")
    _require_distinct(table.titles)
    for row in table:
        _require_whole_cells(table, row, text)
        cells = dict(zip(table.titles, row.cells, strict=False))
        for title, cell in cells.items():
            if _column(title) in ("start", "end"):
                table.require_plain_comma(cell, row.place)
        yield row.place, cells


def _require_whole_cells(table: Table, row: Row, text: str) -> None:
    """Refuse a row in which a separator cuts the instruction, or a quote swallows the next row."""
    separator, titles, cells = table.separator, table.titles, row.cells
    at = list(map(_column, titles)).index("instruction")
    untitled = [cell for title, cell in zip_longest(titles[at:], cells[at:]) if not title]
    pushed_out = len(cells) > len(titles) and any(cells[at + 1 :])  # even if only an empty cell was
    advice = f"put quotes around text that holds {separator!r}"
    require(not (any(untitled) or pushed_out), f"{row.place} has more cells than the header; {advice}")

    # In prose a space follows a comma, and in this table none follows a separator.
    if any(cells[at + 1 : at + 2]) and f"{titles[at]}{separator} " not in text:
        prose = f"{cells[at]}{separator} {cells[at + 1]}"
        require(prose not in text, f"{row.place}: {prose!r} may be one instruction; {advice}")
    swallowed = re.search(rf"\n[^\n]*\d *{re.escape(separator)} *\d", "".join(cells))
    require(not swallowed, f"{row.place} opens a quote that it does not close")
