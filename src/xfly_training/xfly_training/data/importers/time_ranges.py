"""The table that says which stretches of piloted flights are episodes: start, end, instruction and bag."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from xfly_core.errors import InputError, require
from xfly_core.text_files import json_records, read_text

REQUIRED = ("start", "end", "instruction")
_SEPARATORS = ",;\t|"
_TIME = re.compile(r"((?:\d+:){0,2})(\d+[.,]?\d*(?:[eE]\+?\d+)?|[.,]\d+)\s*s?")
_UNIX_TIME = 1e8  # seconds: anything later is a header stamp rather than a time within the bag
Row = tuple[str, dict[str, str]]  # where it stands in the file, and its cells by column


@dataclass(frozen=True)
class TimeRange:
    start: float  # seconds after the bag's first pose, or a Unix time
    end: float
    instruction: str
    bag: str = ""  # the name of the bag's folder or file; empty where there is only one

    def stamps(self, first_stamp: float) -> tuple[float, float]:
        offset = 0.0 if self.start > _UNIX_TIME else first_stamp
        return self.start + offset, self.end + offset


def read_time_ranges(path: Path) -> list[TimeRange]:
    """Read a table with a header row and any usual separator, or JSON objects with the same keys."""
    text = read_text(path)
    ranges = []
    try:
        for place, cells in _json_rows(text) if text.lstrip().startswith(("[", "{")) else _csv_rows(text):
            for column in REQUIRED:
                require(cells.get(column), f"{place} has no `{column}`")
            start, end = (_seconds(cells[column], f"{place}: `{column}`") for column in ("start", "end"))
            require(start < end, f"{place} ends at {cells['end']}, which is not after {cells['start']}")
            bag = re.split(r"[/\\]", cells.get("bag", "").rstrip("/\\"))[-1]
            ranges.append(TimeRange(start, end, cells["instruction"], bag))
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    require(ranges, f"{path} holds no time ranges")
    return ranges


def _column(title: str) -> str:
    """`Start (s)`, `start_time` and `start` name the same column."""
    return "".join(re.findall(r"[a-z]+", title.lower())[:1]).removesuffix("time")


def _json_rows(text: str) -> Iterator[Row]:
    for index, record in enumerate(json_records(text)):
        if not isinstance(record, dict):
            raise InputError(
                f"record {index}: {record if isinstance(record, InputError) else 'not an object'}"
            )
        cells = {_column(key): str(value).strip() for key, value in record.items() if value is not None}
        yield f"record {index}", cells


def _csv_rows(text: str) -> Iterator[Row]:
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        # Titles and notes may stand above the header.
        header = next((row for row in reader if set(REQUIRED) <= set(map(_column, row))), None)
        if header:
            break
    else:
        raise InputError("no header row names the columns `start`, `end` and `instruction`")
    columns = [_column(title) for title in header]
    for column in (*REQUIRED, "bag"):
        require(columns.count(column) <= 1, f"more than one column could be `{column}`")
    line = reader.line_num
    for row in reader:
        place, line = f"line {line + 1}", reader.line_num
        cells = [cell.strip() for cell in row]
        if not any(cells) or row == header or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        require(
            not any(cells[len(columns) :]),
            f"{place} has more cells than the header; put quotes around text that holds {separator!r}",
        )
        swallowed = re.search(rf"\n[^\n]*\d *{re.escape(separator)} *\d", "".join(cells))
        require(not swallowed, f"{place} opens a quote that it does not close")
        named = dict(zip(columns, cells, strict=False))
        for time in (named.get("start", ""), named.get("end", "")):
            thousands = separator != ";" and re.fullmatch(r"[1-9]\d?,\d{3}", time)
            require(
                not thousands, f"{place}: the comma in {time!r} is ambiguous; use a point, or leave it out"
            )
        yield place, named


def _seconds(text: str, what: str) -> float:
    match = _TIME.fullmatch(text)
    if not match:
        raise InputError(f"{what} is {text!r}; write seconds, such as 75.5, or minutes and seconds, 1:15.5")
    minutes = 0
    for field in match[1].split(":")[:-1]:
        minutes = 60 * minutes + int(field)
    return 60 * minutes + float(match[2].replace(",", "."))
