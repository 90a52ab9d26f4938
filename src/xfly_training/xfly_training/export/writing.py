"""Writes a checkpoint as an exported folder, and keeps it only if it decides as torch does."""

import shutil
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from transformers.utils import cached_file

from xfly_core.errors import require
from xfly_core.files import atomic
from xfly_policy import checkpoint
from xfly_policy.backbones.hub import from_disk_first
from xfly_policy.backbones.maps import LandmarkMaps
from xfly_policy.backbones.siglip.phrases import Phrases
from xfly_policy.base_policy import EXPORTED_KINDS, load_exported
from xfly_policy.exported.folder import (
    KNOWN_LANDMARKS,
    KNOWN_PROMPTS,
    SENTENCEPIECE,
    TOKENIZER,
    graph_file,
    read_manifest,
    write_manifest,
)
from xfly_policy.exported.maps import ExportedTextTower
from xfly_policy.exported.sessions import Sessions
from xfly_policy.policy import Policy
from xfly_policy.steps import vocabulary
from xfly_training.export.checking import check, fly_examples
from xfly_training.export.graphs import encoder_graphs, map_graphs
from xfly_training.export.quantising import (
    multiply_in_8_bits,
    store_matrices_in_8_bits,
    store_tables_in_8_bits,
)
from xfly_training.export.tracing import save, trace

TOWERS = ("look", "text")  # the graphs of landmark maps that hold SigLIP
Report = Callable[[str], None]


def export(
    source: Path, out: Path, quantised: bool = True, report: Report = lambda line: None
) -> dict[str, float]:
    """Returns the greatest differences from torch."""
    policy = load_in_floats(source)
    spots = (source / vocabulary.FILE).exists()
    examples = fly_examples(policy, spots)
    with atomic(out) as folder:
        checkpoint.write_config(folder, policy.config)
        if policy.searches:
            _write_maps(policy, folder, quantised, report)
        else:
            _write_encoders(policy, folder, spots, quantised, report)
        if spots:
            shutil.copyfile(source / vocabulary.FILE, folder / vocabulary.FILE)

        if policy.searches and quantised:
            report("Checking the graphs for a GPU, on this CPU")
            write_manifest(folder)
            check(load_exported(folder), examples, quantised)
            _write_integer_twins(folder)
        report("Checking against torch")
        write_manifest(folder)
        differences = check(load_exported(folder), examples, quantised)
        write_manifest(
            folder,
            checkpoint=source.name if source in checkpoint.BUNDLED.values() else str(source.absolute()),
            fingerprint=checkpoint.fingerprint(source),
            precision="int8" if quantised else "float32",
            differences=differences,
            versions={library: version(library) for library in ("torch", "onnx")},
        )
    return differences


def source_of(folder: Path) -> Path:
    """The checkpoint that an export was made from."""
    manifest = read_manifest(folder)
    source = checkpoint.folder_of(manifest.get("checkpoint"))
    there = (source / checkpoint.WEIGHTS).exists() and checkpoint.fingerprint(source) == manifest.get(
        "fingerprint"
    )
    require(there, f"{folder} came from the checkpoint {source}, which has changed or is not here")
    return source


def load_in_floats(source: Path) -> Policy:
    """Eager torch in float32, on the CPU: what is traced, and what an export is compared with."""
    kind = checkpoint.read_config(source).backbone.kind
    require(
        kind in EXPORTED_KINDS, f"{source} has a {kind} backbone; only `lite` and `open` ones are exported"
    )
    policy = Policy.load(source, "cpu")
    policy.network.requires_grad_(False)
    if isinstance(policy.backbone, LandmarkMaps):
        policy.backbone.int8 = False
    return policy


def _write_encoders(policy: Policy, folder: Path, spots: bool, quantised: bool, report: Report) -> None:
    for name, graph in encoder_graphs(policy, spots).items():
        report(f"Tracing {name}")
        model = trace(graph)
        if quantised:
            store_tables_in_8_bits(model)
        save(model, graph_file(folder, name))
    (folder / TOKENIZER).write_text(policy.backbone.tokenizer.to_str(), encoding="utf-8")


def _write_maps(policy: Policy, folder: Path, quantised: bool, report: Report) -> None:
    pieces: Any = from_disk_first(cached_file, policy.config.backbone.model, filename=SENTENCEPIECE)
    shutil.copyfile(pieces, folder / SENTENCEPIECE)
    known = policy.backbone.known_landmarks
    np.savez(folder / KNOWN_LANDMARKS, names=list(known), corrections=list(known.values()))
    for name, graph in map_graphs(policy).items():
        report(f"Tracing {name}")
        model = trace(graph)
        if quantised and name == "text":  # the vision tower's table of positions would not bear it
            store_tables_in_8_bits(model)
        if quantised and name in TOWERS:
            store_matrices_in_8_bits(model)
        save(model, graph_file(folder, name))
    _write_known_prompts(folder)


def _write_integer_twins(folder: Path) -> None:
    for name in TOWERS:
        model = onnx.load(graph_file(folder, name), load_external_data=False)
        multiply_in_8_bits(model)
        onnx.save(model, graph_file(folder, name, integer=True))
    _write_known_prompts(folder)


def _write_known_prompts(folder: Path) -> None:
    """By the graph that will embed the phrases, so that its rounding cancels where they are subtracted."""
    (folder / KNOWN_PROMPTS).unlink(missing_ok=True)
    tower = ExportedTextTower(folder, Sessions(folder, "cpu", None))
    known: dict[str, Any] = {}

    def embed(prompts: list[str]) -> np.ndarray:
        embeddings = tower.embed(prompts)
        known.update(zip(prompts, embeddings, strict=True))
        return embeddings

    Phrases(embed, {})
    np.savez(folder / KNOWN_PROMPTS, **known)
