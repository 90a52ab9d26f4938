"""Compares the planner with nearest neighbours, on the easier task of naming a command's actions in order.

    python benchmarks/wording/rivals.py

The neighbours come from `tuning.txt`, on which the planner was tuned. All are scored on `held_out.txt`.
"""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from score import commands_in
from transformers import AutoModel, AutoTokenizer

from xfly_policy.language.planner import plan
from xfly_policy.language.plans import Step

Actions = tuple[str, ...]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def actions_of(steps: Sequence[Step]) -> Actions:
    return tuple(step.action for step in steps)


def nearest(embed: Callable[[list[str]], np.ndarray], known: dict[str, Actions]) -> Callable[[str], Actions]:
    commands, labels = list(known), list(known.values())
    embeddings = np.vstack([embed(commands[start : start + 32]) for start in range(0, len(commands), 32)])
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True) + 1e-9
    return lambda command: labels[np.argmax(embeddings @ embed([command])[0])]


def trigram_embedder(commands: list[str]) -> Callable[[list[str]], np.ndarray]:
    """TF-IDF over runs of three letters."""

    def trigrams(text: str) -> set[str]:
        return {f" {text.lower()} "[start : start + 3] for start in range(len(text))}

    counts = Counter(trigram for command in commands for trigram in trigrams(command))
    weights = np.log(len(commands) / np.array(list(counts.values())))
    return lambda texts: weights * [[each in found for each in counts] for found in map(trigrams, texts)]


def minilm_embedder() -> Callable[[list[str]], np.ndarray]:
    tokenizer, model = AutoTokenizer.from_pretrained(MINILM), AutoModel.from_pretrained(MINILM)

    @torch.no_grad()
    def embed(texts: list[str]) -> np.ndarray:
        batch = tokenizer(texts, padding=True, return_tensors="pt")
        return (model(**batch).last_hidden_state * batch.attention_mask[..., None]).sum(dim=1).numpy()

    return embed


def main() -> None:
    folder = Path(__file__).parent
    known = {command: actions_of(plans[0]) for command, plans in commands_in(folder / "tuning.txt")}
    held_out = list(commands_in(folder / "held_out.txt"))
    parsers = {
        "rules": lambda command: actions_of(plan(command).steps),
        "nearest by letters": nearest(trigram_embedder(list(known)), known),
        "nearest by MiniLM": nearest(minilm_embedder(), known),
    }
    for name, parse in parsers.items():
        began, right, moved = time.process_time(), 0, 0
        for command, plans in held_out:
            actions = parse(command)
            right += (agrees := actions in map(actions_of, plans))
            moved += not agrees and bool(set(actions) - {"hold"})
        each = 1000 * (time.process_time() - began) / len(held_out)
        print(
            f"{name}: {right} of {len(held_out)} right, {moved} would move wrongly, {each:.1f} ms of CPU each"
        )


if __name__ == "__main__":
    main()
