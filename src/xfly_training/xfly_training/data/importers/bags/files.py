"""Which storage files make up a bag, and its messages across them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from xfly_training.data.importers.bags.storage import DAMAGE, RawMessage, read_storage

STORAGE_NAME = re.compile(
    r"(?P<bag>[^.].*?)(_(?P<split>\d+))?\.(?P<storage>mcap|db3|bag)(\.zstd?|\.active)?", re.IGNORECASE
)
_DATE = re.compile(r"\d{4}(-\d\d){5}$")  # as `rosbag record` names each split after its own start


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
        names = {self.name, self.path.name, self.files[0].name}
        return names | {re.sub(r"\.(mcap|db3|bag)$", "", name) for name in names}

    @property
    def inputs(self) -> list[Path]:
        """What no output may replace or land in."""
        return [*self.files, *[self.path] * (self.path / "metadata.yaml").exists()]

    def messages(self) -> Iterator[RawMessage | Damage]:
        for file in self.files:
            try:
                yield from read_storage(file)
            except FileNotFoundError:
                yield Damage(f"{file.name} is missing")
            except EOFError:
                yield Damage(f"{file.name} is cut short")
            except DAMAGE as error:
                yield Damage(f"{file.name} is damaged ({error})")


def group_into_bags(files: Iterable[Path]) -> list[Bag]:
    """Join the storage files that are splits of one recording: NAME_0, NAME_1 and so on, in one folder."""
    splits = _splits(files)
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


def _splits(files: Iterable[Path]) -> dict[Path, dict[int, Path]]:
    """Each recording's files by their number, which is -1 where there is none."""
    splits: dict[Path, dict[int, Path]] = defaultdict(dict)
    begun: dict[Path, Path] = {}  # the latest recording of each name, without its date
    for file in sorted(files):
        if name := STORAGE_NAME.fullmatch(file.name):
            number = int(name["split"] or -1)
            stem = file.with_name(f"{name['bag']}.{name['storage']}")
            undated = file.with_name(f"{_DATE.sub('', name['bag'])}.{name['storage']}")
            if number == 0:
                begun[undated] = stem
            elif number > 0 and name["storage"] == "bag":
                stem = begun.get(undated, stem)
            splits[stem].setdefault(number, file)  # a file wins over its compressed twin
    return splits


def _with_missing_splits(folder: Path, numbered: dict[int, Path]) -> tuple[Path, ...]:
    """Add the splits that `metadata.yaml` lists and the folder lacks, so that their loss is known."""
    words = (folder / "metadata.yaml").read_text(errors="replace").split()
    names = (STORAGE_NAME.fullmatch(Path(word.strip("\"'[],")).name) for word in words)
    listed = {int(name["split"]): folder / name[0] for name in names if name and name["split"]}
    files = numbered if -1 in numbered else listed | numbered
    return tuple(files[n] for n in sorted(files))
