"""Reading text files as editors, shells and spreadsheets really save them."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from xfly_core.errors import InputError, require

MAX_BYTES = 4 << 30  # ten times OpenFly's train.json
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_LINE_OF_A_RECORD = re.compile(r"^\{", re.MULTILINE)
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_text(path: Path) -> str:
    """A file's text, from UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    require(path.stat().st_size <= MAX_BYTES, f"{path} is larger than the limit of {MAX_BYTES >> 30} GiB")
    data = path.read_bytes()
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: the text is not Unicode; save the file as UTF-8") from None


def json_records(text: str) -> Iterator[object]:
    """The items of a JSON array, of JSON Lines or of concatenated JSON, one at a time.

    Broken JSON is yielded as an `InputError`; reading goes on at the next line that opens a record.
    """
    decode, at, in_array = json.JSONDecoder().raw_decode, 0, False
    while (at := _BETWEEN_VALUES.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        if text[at] == ("]" if in_array else "["):
            at, in_array = at + 1, not in_array
            continue
        start = at
        try:
            record, at = decode(text, start)
        except (ValueError, RecursionError) as error:
            following = _LINE_OF_A_RECORD.search(text, at + 1)
            yield InputError(f"broken JSON{'' if following else ', where reading ends'}: {error}")
            if not following:
                return
            at = following.start()
        else:
            yield _if_unicode(record) if _ESCAPED_SURROGATE.search(text, start, at) else record
    if in_array:
        yield InputError("the file is cut short: its JSON array is never closed")


def _if_unicode(record: object) -> object:
    """JSON can spell half of a character, which nothing could print or store."""
    if half := _SURROGATE.search(json.dumps(record, ensure_ascii=False)):
        return InputError(f"its text holds \\u{ord(half[0]):04x}, a lone surrogate: half of a character")
    return record
