"""`xfly bench`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from xfly_core.errors import require
from xfly_core.files import write_json
from xfly_core.options import parse

LINES = {
    "setup": "{model} on {device}, {threads} threads; torch {torch}, transformers {transformers}; "
    "{trainable_parameters:,} trainable parameters",
    "warm_up": "Warm-up: {seconds:.1f} s",
    "memory": "GPU memory in flight: {peak_gb:.2f} GB at most; in use on the whole card: {card_gb:.2f} GB",
    "difference": "Relative difference from the stock model: frame {frame:.1e}, keyframes {keyframes:.1e}, "
    "instruction {instruction:.1e}",
    "node": "Policy node: ready in {ready_seconds:.1f} s, {peak_mb:.0f} MB at most; 640x480 image to chunk "
    "{median_ms:.0f} ms, {p95_ms:.0f} ms at the 95th percentile",
    "export": "The export, beside its checkpoint in eager float32 torch on the CPU",
    "export_success": "Success on {routes} routes in the {world}: {sr:.1f}%, and {stock_sr:.1f}% in torch",
    "export_node": "The policy node on the export, beside its checkpoint. `first` is from a new instruction",
    "export_start": "A new process, to its first decision",
    "export_size": "The export has {folder_mb:.0f} MB. The flight-only install's libraries have "
    "{flight_only_mb:.0f} MB, and the whole one's {whole_mb:.0f} MB",
    "flight": "Batch {batch}, {keyframes} keyframes, {tokens} tokens",
    "bc": "BC, and the paper's 10 epochs of 849,106 windows",
    "grpo": "Flow-GRPO with attempts of about 32 controls, and the paper's 3000 updates",
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """Time the policy on this machine: a VLM beside stock `transformers`, and an export beside torch."""

    preset: Literal["auto", "lite", "small", "paper"] = "auto"
    """`auto` is `paper` on a GPU and `lite` elsewhere. `paper` gets random weights, so nothing is fetched."""
    checkpoint: Path | None = None
    """Time this checkpoint or exported folder, or `open`, with its real weights, in place of a preset."""
    device: str = "auto"
    """cpu, cuda, or auto for a GPU where there is one."""
    json: Path | None = None
    """Write the figures here."""

    def __post_init__(self) -> None:
        require(self.preset == "auto" or not self.checkpoint, "give --preset or --checkpoint, not both")
        require(not (self.json and self.json.is_dir()), f"--json {self.json} is a folder")


def main(arguments: list[str]) -> int:
    options = parse(Options, "bench", arguments)
    from xfly_training.bench.figures import measure

    rows = []
    for row in measure(options.preset, options.checkpoint, options.device):
        print(describe(row), flush=True)
        rows.append(row)
        if options.json:
            write_json(options.json, {"figures": rows})
    return 0


def describe(row: dict[str, Any]) -> str:
    lines = [LINES[row["kind"]].format(**row)]
    for name, ours in (row.get("ours") or {}).items():
        lines.append(f"  {name.replace('_', ' '):<20}{ours:10.2f}")
        if row.get("stock"):
            stock = row["stock"][name]
            more, less = (ours, stock) if name.endswith("per_second") else (stock, ours)
            lines[-1] += f"    stock{stock:10.2f}" + (f"{more / less:7.1f}x" if less > 0 else "")
    return "\n".join(lines + [f"  {side}: out of memory" for side, value in row.items() if value is None])
