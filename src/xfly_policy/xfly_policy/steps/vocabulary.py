"""What a checkpoint that was trained in the embedded city can be told, from the `vocabulary.json` beside it.

Such a checkpoint knows only buildings, and flies best when a step is worded as in its training.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from xfly_core.reasons import Fault
from xfly_policy.language.plans import Visit

FILE = "vocabulary.json"
STRAIGHT, SLIGHT, WIDEST = 15, 55, 120  # degrees at which the names of its turns change, and end


@dataclass(frozen=True)
class Vocabulary:
    nouns: list[str]  # one of these heads a landmark
    adjectives: list[str]  # before it
    details: list[str]  # after it
    synonyms: dict[str, str]  # phrases that it never met, and what to say instead

    @classmethod
    def beside(cls, checkpoint: Path) -> "Vocabulary | None":
        file = checkpoint / FILE
        return cls(**json.loads(file.read_bytes())) if file.exists() else None

    def check(self, landmark: str) -> None:
        words = re.findall(r"\w+", self._familiar(landmark))
        before, after = {*self.adjectives, *self.nouns}, {*self.adjectives, *self.details, *self.nouns}
        for head, word in enumerate(words):
            if word in self.nouns and before.issuperset(words[:head]) and after.issuperset(words[head:]):
                return
        raise Fault(
            "unsupported",
            f'"{landmark}": this checkpoint knows only buildings, by their colour, size, facade and roof; '
            "for anything else, use `--checkpoint open`",
        )

    def instruction(self, visit: Visit, bearing: float) -> str:
        """For a landmark that is up to `WIDEST` degrees to the left."""
        side = "left" if bearing > 0 else "right"
        clauses = [f"turn {'slightly ' * (abs(bearing) < SLIGHT)}{side}"] * (abs(bearing) > STRAIGHT)
        clauses += {"up": ["climb"], "down": ["descend"], None: []}[visit.climb]
        first = f"{', '.join(clauses)} and " if clauses else ""
        return f"{first}fly to the {self._familiar(visit.landmark)}.".capitalize()

    def _familiar(self, landmark: str) -> str:
        for phrase, synonym in self.synonyms.items():
            landmark = re.sub(rf"\b{re.escape(phrase)}\b", synonym, landmark)
        return landmark
