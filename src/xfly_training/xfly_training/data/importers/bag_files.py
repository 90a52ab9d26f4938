"""The raw messages of ROS 2 bags, read front to back from their storage files.

No index or `metadata.yaml` is needed, so a bag whose recorder died gives up all that reached the disk.
"""

import io
import re
import shutil
import sqlite3
import struct
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
import zstandard
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC

STORAGE_NAME = re.compile(r"(?P<bag>[^.].*?)(_(?P<split>\d+))?\.(?P<storage>mcap|db3)(\.zstd?)?")
MAX_RECORD = 1 << 31  # bytes; an MCAP record that claims more is damage
_RECORD = struct.Struct("<BQ")  # opcode, length
_DECOMPRESS = {
    "": lambda data: data,
    "zstd": lambda data: zstandard.ZstdDecompressor().decompressobj().decompress(data),
    "lz4": lambda data: lz4.frame.LZ4FrameDecompressor().decompress(data),
}


class RawMessage(NamedTuple):
    topic: str
    type: str
    data: bytes | memoryview  # CDR


@dataclass(frozen=True)
class Damage:
    """Messages are missing from here on, up to the next file."""

    reason: str


@dataclass(frozen=True)
class Bag:
    path: Path  # its folder, or its only file
    files: tuple[Path, ...]

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @property
    def aliases(self) -> set[str]:
        """What a table may call it."""
        return {self.name, self.name.removesuffix(".mcap").removesuffix(".db3"), self.files[0].name}

    def messages(self) -> Iterator[RawMessage | Damage]:
        for file in self.files:
            try:
                for message in _sqlite_messages(file) if ".db3" in file.suffixes else _mcap_messages(file):
                    if message.data[:4] == zstandard.FRAME_HEADER:  # compressed by message; CDR opens with 0
                        message = message._replace(data=_DECOMPRESS["zstd"](message.data))
                    yield message
            except FileNotFoundError:
                yield Damage(f"{file.name} is missing")
            except EOFError:
                yield Damage(f"{file.name} is cut short")
            except (
                ValueError,
                KeyError,
                RuntimeError,
                struct.error,
                sqlite3.Error,
                zstandard.ZstdError,
            ) as error:
                yield Damage(f"{file.name} is damaged ({error})")


def group_into_bags(files: Iterable[Path]) -> list[Bag]:
    """Join the storage files that are splits of one recording: NAME_0, NAME_1 and so on, in one folder."""
    splits: dict[Path, dict[int, Path]] = defaultdict(dict)
    for file in sorted(files, reverse=True):  # so that a file wins over its compressed twin
        if name := STORAGE_NAME.fullmatch(file.name):
            splits[file.with_name(f"{name['bag']}.{name['storage']}")][int(name["split"] or -1)] = file
    bags = []
    for stem, numbered in sorted(splits.items()):
        alone = sum(other.parent == stem.parent for other in splits) == 1
        if alone and (stem.parent / "metadata.yaml").is_file():
            bags.append(Bag(stem.parent, _with_missing_splits(stem.parent, numbered)))
        elif 0 in numbered and -1 not in numbered:
            bags.append(Bag(stem.parent if alone else stem, tuple(numbered[n] for n in sorted(numbered))))
        else:
            bags += [Bag(numbered[n], (numbered[n],)) for n in sorted(numbered)]
    return bags


def _with_missing_splits(folder: Path, numbered: dict[int, Path]) -> tuple[Path, ...]:
    """Add the splits that `metadata.yaml` lists and the folder lacks, so that their loss is known."""
    words = (folder / "metadata.yaml").read_text(errors="replace").split()
    names = (STORAGE_NAME.fullmatch(Path(word.strip("\"'[],")).name) for word in words)
    listed = {int(name["split"]): folder / name[0] for name in names if name and name["split"]}
    files = numbered if -1 in numbered else listed | numbered
    return tuple(files[n] for n in sorted(files))


def _open(file: Path) -> BinaryIO:
    stream = file.open("rb")
    if file.suffix in (".mcap", ".db3"):
        return stream
    return io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True))


def _sqlite_messages(file: Path) -> Iterator[RawMessage]:
    with _open(file) as stream, tempfile.NamedTemporaryFile() as unpacked:
        if file.suffix != ".db3":
            shutil.copyfileobj(stream, unpacked)
            unpacked.flush()
            file = Path(unpacked.name)
        # A recorder that died leaves its last messages in a write-ahead log, which `immutable` would ignore.
        mode = "mode=ro" if Path(f"{file}-wal").exists() else "immutable=1"
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?{mode}", uri=True)) as database:
            database.execute("PRAGMA writable_schema = ON")  # read on in a file shorter than its header says
            topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
            for topic_id, data in database.execute("SELECT topic_id, data FROM messages ORDER BY id"):
                if topic_id not in topics:  # pages beyond the end of a cut file read as zeros
                    raise EOFError
                yield RawMessage(topics[topic_id][0], topics[topic_id][1], data)


def _mcap_messages(file: Path) -> Iterator[RawMessage]:
    types = {0: "no schema"}
    channels: dict[int, tuple[str, str]] = {}
    with _open(file) as stream:
        if stream.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
            raise ValueError("it does not start as MCAP does")
        for opcode, body in _mcap_records(stream):
            if opcode == Opcode.MESSAGE:
                topic, kind = channels[struct.unpack_from("<H", body)[0]]
                yield RawMessage(topic, kind, body[22:])
            elif opcode == Opcode.SCHEMA:
                types[struct.unpack_from("<H", body)[0]] = _string(body, 2)
            elif opcode == Opcode.CHANNEL:
                channel, schema = struct.unpack_from("<HH", body)
                channels[channel] = (_string(body, 4), types[schema])
            elif opcode in (Opcode.DATA_END, Opcode.FOOTER):
                return
    raise EOFError


def _mcap_records(stream: BinaryIO) -> Iterator[tuple[int, memoryview]]:
    """Whole records, with chunks opened. Unlike the `mcap` package, this also reads a chunk that is cut."""
    while len(head := stream.read(_RECORD.size)) == _RECORD.size:
        opcode, length = _RECORD.unpack(head)
        if length > MAX_RECORD:
            raise ValueError(f"a record claims {length} bytes")
        body = memoryview(stream.read(length))
        if opcode == Opcode.CHUNK and len(body) > 44:
            yield from _chunk_records(body)
        elif len(body) == length:
            yield opcode, body


def _chunk_records(chunk: memoryview) -> Iterator[tuple[int, memoryview]]:
    compression = _string(chunk, 28)
    rest = memoryview(_DECOMPRESS[compression](chunk[40 + len(compression) :]))
    while len(rest) >= _RECORD.size:
        opcode, length = _RECORD.unpack_from(rest)
        body, rest = rest[_RECORD.size :][:length], rest[_RECORD.size + length :]
        if len(body) == length:
            yield opcode, body


def _string(body: memoryview, offset: int) -> str:
    (length,) = struct.unpack_from("<I", body, offset)
    return str(body[offset + 4 : offset + 4 + length], "utf-8")
