"""The raw messages of one storage file: MCAP, sqlite3 or a ROS 1 bag.

ROS 2's files are read front to back with no index, so a bag whose recorder died gives up all that it wrote.
"""

import io
import shutil
import sqlite3
import struct
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
import zstandard
from mcap.opcode import Opcode
from mcap.writer import MCAP0_MAGIC
from rosbags import rosbag1

MAX_RECORD = 1 << 31  # bytes; an MCAP record that claims more is damage
DAMAGE = (ValueError, KeyError, RuntimeError, struct.error, sqlite3.Error, zstandard.ZstdError)
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<HIQQ")  # channel, sequence, log time, publish time
_DECOMPRESS = {
    "": lambda data: data,
    "zstd": lambda data: zstandard.ZstdDecompressor().decompressobj().decompress(data),
    "lz4": lambda data: lz4.frame.LZ4FrameDecompressor().decompress(data),
}


class Channel(NamedTuple):
    topic: str
    type: str  # as ROS 2 spells it
    definition: str = ""  # the text of its .msg files, where the bag holds that
    ros1: bool = False  # how its messages are serialised; otherwise as CDR


class RawMessage(NamedTuple):
    channel: Channel
    logged: int  # nanoseconds on the recorder's clock
    data: bytes | memoryview


def read_storage(file: Path) -> Iterator[RawMessage]:
    """Raises `EOFError` where the file is cut short, and one of `DAMAGE` where it makes no sense."""
    suffixes = [suffix.lower() for suffix in file.suffixes[-2:]]
    if suffixes[-1] in (".bag", ".active"):
        yield from _ros1_messages(file)
        return
    for message in _sqlite_messages(file) if ".db3" in suffixes else _mcap_messages(file):
        if message.data[:4] == zstandard.FRAME_HEADER:  # compressed by message; CDR opens with 0
            message = message._replace(data=_DECOMPRESS["zstd"](message.data))
        yield message


def _ros1_messages(file: Path) -> Iterator[RawMessage]:
    try:
        with rosbag1.Reader(file) as bag:
            channels = {link.id: _ros1_channel(link.topic, link.msgtype) for link in bag.connections}
            for link, logged, data in bag.messages():
                yield RawMessage(channels[link.id], logged, data)
    except FileNotFoundError:
        raise
    except (rosbag1.ReaderError, AssertionError, OSError) as error:  # bz2 raises the last
        raise ValueError(f"{error}; `rosbag reindex` mends a bag whose recorder died") from None


def _ros1_channel(topic: str, name: str) -> Channel:
    package, *_, kind = name.split("/")
    name = "tf2_msgs/msg/TFMessage" if kind == "tfMessage" else f"{package}/msg/{kind}"
    return Channel(topic, name, ros1=True)


def _is_packed(file: Path) -> bool:
    return file.suffix.lower().startswith(".zst")


def _open(file: Path) -> BinaryIO:
    stream = file.open("rb")
    if not _is_packed(file):
        return stream
    return io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True))


def _sqlite_messages(file: Path) -> Iterator[RawMessage]:
    with _open(file) as stream, tempfile.NamedTemporaryFile() as unpacked:
        if _is_packed(file):
            shutil.copyfileobj(stream, unpacked)
            unpacked.flush()
            file = Path(unpacked.name)
        # A recorder that died leaves its last messages in a write-ahead log, which `immutable` would ignore.
        mode = "mode=ro" if Path(f"{file.resolve()}-wal").exists() else "immutable=1"
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?{mode}", uri=True)) as database:
            database.execute("PRAGMA writable_schema = ON")  # read on in a file shorter than its header says
            channels = _sqlite_channels(database)
            rows = database.execute("SELECT topic_id, timestamp, data FROM messages ORDER BY id")
            for topic_id, logged, data in rows:
                if topic_id not in channels:  # pages beyond the end of a cut file read as zeros
                    raise EOFError
                yield RawMessage(channels[topic_id], logged, data)


def _sqlite_channels(database: sqlite3.Connection) -> dict[int, Channel]:
    definitions = {}
    if database.execute("PRAGMA table_info(message_definitions)").fetchall():  # Humble has no such table
        query = "SELECT topic_type, encoded_message_definition FROM message_definitions WHERE encoding = ?"
        definitions = dict(database.execute(query, ["ros2msg"]))
    topics = database.execute("SELECT id, name, type FROM topics")
    return {number: Channel(topic, kind, definitions.get(kind, "")) for number, topic, kind in topics}


def _mcap_messages(file: Path) -> Iterator[RawMessage]:
    schemas = {0: ("no schema", "", "")}  # name, encoding and text
    channels: dict[int, Channel] = {}
    with _open(file) as stream:
        if stream.read(len(MCAP0_MAGIC)) != MCAP0_MAGIC:
            raise ValueError("it does not start as MCAP does")
        for opcode, body in _mcap_records(stream):
            if opcode == Opcode.MESSAGE:
                channel, _, logged, _ = _MESSAGE.unpack_from(body)
                yield RawMessage(channels[channel], logged, body[_MESSAGE.size :])
            elif opcode == Opcode.SCHEMA:
                name, encoding, text = _strings(body[2:], 3)
                schemas[struct.unpack_from("<H", body)[0]] = name, encoding, text
            elif opcode == Opcode.CHANNEL:
                channel, schema = struct.unpack_from("<HH", body)
                channels[channel] = _mcap_channel(_strings(body[4:], 1)[0], *schemas[schema])
            elif opcode in (Opcode.DATA_END, Opcode.FOOTER):
                return
    raise EOFError


def _mcap_channel(topic: str, name: str, encoding: str, text: str) -> Channel:
    if encoding == "ros1msg":
        return _ros1_channel(topic, name)
    return Channel(topic, name, text if encoding == "ros2msg" else "")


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
    (compression,) = _strings(chunk[28:], 1)
    rest = memoryview(_DECOMPRESS[compression](chunk[40 + len(compression) :]))
    while len(rest) >= _RECORD.size:
        opcode, length = _RECORD.unpack_from(rest)
        body, rest = rest[_RECORD.size :][:length], rest[_RECORD.size + length :]
        if len(body) == length:
            yield opcode, body


def _strings(body: memoryview, count: int) -> list[str]:
    """The first strings of a record, each of which follows its length."""
    strings = []
    for _ in range(count):
        (length,) = struct.unpack_from("<I", body)
        strings.append(str(body[4 : 4 + length], "utf-8", "replace"))
        body = body[4 + length :]
    return strings
